"""Adding files as documents."""
