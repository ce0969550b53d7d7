-- Only a reply that came after it can repeat the item. It is set by the second recall in a session, and stays unknown
-- for a row that already counted several.
ALTER TABLE recalls ADD first_recalled_at timestamptz;

-- Those of `counts` that only lost a part.
ALTER TABLE erasure_log ADD trimmed jsonb NOT NULL DEFAULT '{}';

-- Messages with more than ASCII, Hangul, CJK, punctuation and emoji. Only these can spell a topic with an accent or the
-- like, so the search for one can pass over the others with LIKE.
CREATE INDEX episodes_with_accents ON episodes (user_id)
WHERE text ~ '[^\u0001-\u00a9\u2000-\u200b\u2010-\u205f\u3000-\u9fff\uac00-\ud7af\U0001f000-\U0001faff]';
