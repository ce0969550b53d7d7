-- When a sweep first listed it as expiring, and when it, or its session, was last unpinned.
ALTER TABLE episodes ADD listed_at timestamptz, ADD unpinned_at timestamptz;
ALTER TABLE memories ADD listed_at timestamptz, ADD unpinned_at timestamptz;
CREATE INDEX episodes_on_notice ON episodes (user_id, session) WHERE listed_at IS NOT NULL;
CREATE INDEX memories_on_notice ON memories (user_id) WHERE listed_at IS NOT NULL;

-- A memory dated after it was stored sent every later statement straight into history. The last of those takes over.
WITH outranked AS (
    SELECT DISTINCT ON (ahead.user_id, ahead.id) ahead.user_id, ahead.id AS ahead, ahead.pinned, later.id, later.said_at
    FROM memories AS ahead JOIN memories AS later ON (later.user_id, later.superseded_by) = (ahead.user_id, ahead.id)
    WHERE ahead.status <> 'superseded' AND ahead.confirmed_at > ahead.stored_at
        AND later.said_at > ahead.stored_at AND later.said_at <= later.stored_at AND later.passing = ahead.passing
    ORDER BY ahead.user_id, ahead.id, later.said_at DESC, later.id
), restored AS (
    UPDATE memories SET status = 'active', superseded_at = NULL, superseded_by = NULL, superseded_in = NULL,
        pinned = memories.pinned OR outranked.pinned
    FROM outranked WHERE (memories.user_id, memories.id) = (outranked.user_id, outranked.id)
), settled AS (
    DELETE FROM conflicts USING outranked WHERE conflicts.user_id = outranked.user_id AND ahead IN (newer, older)
)
UPDATE memories SET status = 'superseded', superseded_at = outranked.said_at, superseded_by = outranked.id
FROM outranked WHERE (memories.user_id, memories.id) = (outranked.user_id, outranked.ahead);

-- From here on, nothing counts as said later than it was stored.
UPDATE memories AS old SET superseded_at = greatest(old.stored_at, ahead.stored_at) FROM memories AS ahead
WHERE (ahead.user_id, ahead.id) = (old.user_id, old.superseded_by)
    AND ahead.said_at > ahead.stored_at AND old.superseded_at >= ahead.said_at;
UPDATE sources SET said_at = stored_at FROM memories
WHERE (memories.user_id, memories.id) = (sources.user_id, sources.memory)
    AND confirmed_at > stored_at AND sources.said_at > stored_at;
UPDATE passages SET said_at = stored_at FROM memories
WHERE (memories.user_id, memories.id) = (passages.user_id, passages.memory) AND memories.said_at > stored_at;
UPDATE memories SET said_at = least(said_at, stored_at), confirmed_at = stored_at WHERE confirmed_at > stored_at;
UPDATE sessions SET started_at = least(started_at, stored.last), active_at = least(active_at, stored.last)
FROM (
    SELECT user_id, session, max(stored_at) AS last FROM episodes GROUP BY user_id, session
    HAVING max(said_at) > max(stored_at)
) AS stored
WHERE (sessions.user_id, sessions.id) = (stored.user_id, stored.session);
