-- One user's current memories, for langchain-postgres. The transaction names the user; without one, it is empty.
-- The joins also keep anyone from writing through it.
CREATE VIEW current_memories WITH (security_barrier) AS
SELECT id, text, passage.vector, kind, status, origin, subject, outcome, importance, pinned, said_at, local_only
FROM memories,
    LATERAL (
        SELECT vector FROM passages WHERE user_id = memories.user_id AND memory = memories.id
        AND vector IS NOT NULL AND generation = (SELECT generation FROM embedder) ORDER BY start LIMIT 1
    ) AS passage,
    LATERAL (
        SELECT coalesce(bool_or(episodes.local_only), false) AS local_only
        FROM sources JOIN episodes ON (episodes.user_id, episodes.id) = (sources.user_id, sources.episode)
        WHERE sources.user_id = memories.user_id AND sources.memory = memories.id
    ) AS said
WHERE user_id = current_setting('gieok.user_id', true)
    AND kind <> 'digest' AND status <> 'superseded' AND NOT passing
    AND NOT (status = 'candidate' AND (kind = 'rule' OR origin = 'inferred' AND session IS NULL))
    AND (NOT local_only OR current_setting('gieok.local_only', true) = 'on');
