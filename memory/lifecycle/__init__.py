"""The life of a memory: extract, reconcile, consolidate, summarise, expire."""
