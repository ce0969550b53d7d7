"""The one way to a chat model or a remote embedder. It sends masked text only, and keeps the ledger."""
