-- What years of use would have left around the turns of bench/page.py. Written in SQL, it takes seconds.
-- Of every 1,000 memories, 100 are experiences, 2 are suggested rules, 100 are superseded and 200 can go stale.
INSERT INTO memories (
    user_id, id, kind, text, said_at, confirmed_at, stored_at, status, origin, subject, topics, importance, session,
    passing, changeable, pinned, imported, superseded_at
)
SELECT user_id, 'm' || id, CASE WHEN lot < 100 THEN 'experience' WHEN lot < 102 THEN 'rule' ELSE 'fact' END,
    text, said_at, said_at, stored_at,
    CASE WHEN lot IN (100, 101) THEN 'candidate' WHEN lot >= 900 THEN 'superseded' ELSE 'active' END,
    'stated', 'user', ARRAY['everyday', 'topic ' || lot / 4], 0.5, session,
    false, lot BETWEEN 200 AND 399, false, false, CASE WHEN lot >= 900 THEN stored_at END
FROM (SELECT *, mod(row_number() OVER (ORDER BY session, position), 1000) AS lot FROM episodes) AS turns;

INSERT INTO rules SELECT user_id, id FROM memories WHERE kind = 'rule';

INSERT INTO sources (user_id, memory, quote, said_at, session, episode, start, "end")
SELECT user_id, 'm' || id, text, said_at, session, id, 0, length(text) FROM episodes;

INSERT INTO passages (
    user_id, stretch, said_at, position, start, "end", length, generation, voice, form, traits, memory, session,
    vector, terms, counts
)
SELECT user_id, abs(hashtextextended(episode, 0) / 2), said_at, 0, start, "end", length, generation, 4, 0, traits,
    'm' || episode, session, vector, terms, counts
FROM passages;

-- One open conflict for every 200 facts.
INSERT INTO conflicts
SELECT user_id, id, older FROM (
    SELECT user_id, id, lag(id) OVER by_date AS older, row_number() OVER by_date AS number
    FROM memories WHERE kind = 'fact' AND status = 'active' WINDOW by_date AS (ORDER BY said_at, id)
) AS pairs WHERE mod(number, 200) = 0;

INSERT INTO recalls (user_id, item, session, recalled_at, words, similarity)
SELECT user_id, id, session, stored_at, '{invoice}', 0.61 FROM memories;

-- One call to a model for each turn, 288 a day.
INSERT INTO disclosures (user_id, sent_at, host, model, purpose, items, masked)
SELECT user_id, %(now)s - row_number() OVER () * interval '5 minutes', 'models.example', 'chat',
    CASE role WHEN 'user' THEN 'extract' ELSE 'reply' END, ARRAY[id], jsonb_build_object('PERSON', mod(position, 5))
FROM episodes;

INSERT INTO erasure_log
SELECT user_id, 'e' || id, said_at, 'memory', '{"fact": 1}', ARRAY['gone' || id] FROM episodes WHERE position = 1;

INSERT INTO documents
SELECT user_id, 'd' || id, 'notes/' || id || '.md', text, stored_at, false FROM episodes WHERE position = 1;

-- A tenth of the facts are about 500 people, and one in a hundred is a plan.
UPDATE memories SET subject_id = 'subject ' || lot / 2, subject = 'Person' || lot / 2,
    tense = CASE WHEN mod(lot, 10) = 0 THEN 'planned' ELSE 'present' END,
    holds_from = CASE WHEN mod(lot, 10) = 0 THEN %(now)s::date + lot::integer - 500 END
FROM (SELECT id AS chosen, abs(mod(hashtext(id), 10000)) AS lot FROM memories WHERE kind = 'fact') AS lots
WHERE id = chosen AND lot < 1000;

INSERT INTO aliases (user_id, subject, text, is_relation, key, short_key, said_at, session)
SELECT user_id, subject_id, subject, false, lower(subject), lower(subject), said_at, session
FROM memories WHERE subject_id IS NOT NULL;
