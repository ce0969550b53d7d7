"""A session's messages: storing them, following edits, and building the prompt from them."""
