"""Writing out all of a user's memory."""
