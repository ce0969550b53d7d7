"""Ways in and out: documents, export and import."""
