"""Who proposes, judges and summarises: a chat model, or the built-in mind."""
