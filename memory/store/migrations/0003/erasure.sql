-- Only a reply that came after it can repeat the item. It is set by the second recall in a session, and stays unknown
-- for a row that already counted several.
ALTER TABLE recalls ADD first_recalled_at timestamptz;

-- Those of `counts` that only lost a part.
ALTER TABLE erasure_log ADD trimmed jsonb NOT NULL DEFAULT '{}';
