-- The rest of a receipt, so that it can be opened again. It is null for an erasure that was logged without it.
ALTER TABLE erasure_log ADD aftermath jsonb;
