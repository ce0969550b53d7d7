-- Which embedder made the vectors. It has one row from the first vector on.
CREATE TABLE embedder (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    name text NOT NULL,
    dimension integer NOT NULL,
    -- Re-embedding raises it, and is unfinished until every passage has caught up.
    generation integer NOT NULL DEFAULT 0,
    finished boolean NOT NULL DEFAULT true
);

-- One row for each chunk of an episode, memory or document. It copies only what never changes about its item.
CREATE TABLE passages (
    user_id text NOT NULL,
    -- A run of turns in one session, which are ranked together. Any other passage is a stretch of its own.
    stretch bigint NOT NULL,
    number bigint GENERATED ALWAYS AS IDENTITY,
    said_at timestamptz NOT NULL,
    position integer NOT NULL,
    start integer NOT NULL,
    "end" integer NOT NULL,
    length integer NOT NULL,
    generation integer NOT NULL,
    voice smallint NOT NULL,
    form smallint NOT NULL,
    traits smallint NOT NULL,
    episode text,
    memory text,
    document text,
    session text,
    vector halfvec,
    terms text[] COLLATE "C" NOT NULL,
    counts integer[] NOT NULL,
    -- Of a document's chunk only, since cutting it out of a large document would read all that comes before it.
    text text,
    PRIMARY KEY (user_id, stretch, number),
    CHECK (num_nonnulls(episode, memory, document) = 1),
    FOREIGN KEY (user_id, episode) REFERENCES episodes ON DELETE CASCADE,
    FOREIGN KEY (user_id, memory) REFERENCES memories ON DELETE CASCADE,
    FOREIGN KEY (user_id, document) REFERENCES documents ON DELETE CASCADE
);
-- Every search reads the vector, so it is the last column to leave the row.
ALTER TABLE passages ALTER vector SET STORAGE MAIN;
CREATE INDEX passages_by_episode ON passages (user_id, episode) WHERE episode IS NOT NULL;
CREATE INDEX passages_by_memory ON passages (user_id, memory) WHERE memory IS NOT NULL;
CREATE INDEX passages_by_document ON passages (user_id, document) WHERE document IS NOT NULL;
CREATE INDEX passages_by_session ON passages (user_id, session) WHERE session IS NOT NULL;
-- The condition always holds. It keeps the planner from choosing this index for queries that name no date.
CREATE INDEX passages_by_date ON passages (user_id, said_at) WHERE said_at IS NOT NULL;
CREATE INDEX episodes_withheld ON episodes (user_id) WHERE retired OR local_only;

-- The next three tables are written only by the triggers below.
CREATE TABLE postings (
    stretch bigint NOT NULL,
    passage bigint NOT NULL,
    count integer NOT NULL,
    length integer NOT NULL,
    user_id text COLLATE "C" NOT NULL,
    term text COLLATE "C" NOT NULL,
    PRIMARY KEY (user_id, term, stretch, passage) INCLUDE (count, length)
) WITH (autovacuum_vacuum_insert_scale_factor = 0.02);

CREATE TABLE term_statistics (
    user_id text COLLATE "C" NOT NULL,
    term text COLLATE "C" NOT NULL,
    passages integer NOT NULL,
    PRIMARY KEY (user_id, term)
) WITH (fillfactor = 80);

CREATE TABLE passage_statistics (
    user_id text PRIMARY KEY,
    passages integer NOT NULL,
    length bigint NOT NULL,
    vectors integer NOT NULL DEFAULT 0,
    vector_sum vector
) WITH (fillfactor = 50);

CREATE FUNCTION add_vectors(owner text, more bigint, total vector) RETURNS void LANGUAGE sql AS $$
    UPDATE passage_statistics SET
        vectors = vectors + more,
        vector_sum = CASE WHEN vectors + more > 0 THEN coalesce(vector_sum + total, total) END
    WHERE user_id = owner
$$;

-- A trigger's plans are cached while the tables are still tiny, so they are held to the indexes.
CREATE FUNCTION count_added_passages() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO postings (user_id, term, stretch, passage, count, length)
    SELECT user_id, term, stretch, number, count, length FROM added, unnest(terms, counts) AS posting (term, count)
    ORDER BY term;

    INSERT INTO term_statistics AS known
    SELECT user_id, term, count(*) FROM added, unnest(terms) AS term GROUP BY user_id, term
    ON CONFLICT (user_id, term) DO UPDATE SET passages = known.passages + excluded.passages;

    INSERT INTO passage_statistics AS known
    SELECT user_id, count(*), sum(length) FROM added GROUP BY user_id
    ON CONFLICT (user_id) DO UPDATE
    SET passages = known.passages + excluded.passages, length = known.length + excluded.length;

    PERFORM add_vectors(user_id, count(*), sum(vector::vector)) FROM added WHERE vector IS NOT NULL GROUP BY user_id;
    RETURN NULL;
END $$;

CREATE FUNCTION count_removed_passages() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
DECLARE
    gone record;
BEGIN
    -- Each look-up names its whole key, which leaves the planner no slow way to run it.
    DELETE FROM postings WHERE ctid = ANY(ARRAY(
        SELECT (
            SELECT ctid FROM postings
            WHERE user_id = removed.user_id COLLATE "C" AND term = held AND stretch = removed.stretch
                AND passage = removed.number
        )
        FROM removed, unnest(terms) AS held
    ));

    FOR gone IN SELECT user_id, term, count(*) FROM removed, unnest(terms) AS term GROUP BY user_id, term LOOP
        UPDATE term_statistics SET passages = passages - gone.count
        WHERE user_id = gone.user_id COLLATE "C" AND term = gone.term AND passages > gone.count;
        IF NOT FOUND THEN
            DELETE FROM term_statistics WHERE user_id = gone.user_id COLLATE "C" AND term = gone.term;
        END IF;
    END LOOP;

    PERFORM add_vectors(
        user_id, -count(*), array_fill(0, ARRAY[max(vector_dims(vector))])::vector - sum(vector::vector)
    )
    FROM removed WHERE vector IS NOT NULL AND generation = (SELECT generation FROM embedder) GROUP BY user_id;

    FOR gone IN SELECT user_id, count(*), sum(length) AS length FROM removed GROUP BY user_id LOOP
        UPDATE passage_statistics SET passages = passages - gone.count, length = length - gone.length
        WHERE user_id = gone.user_id AND passages > gone.count;
        IF NOT FOUND THEN
            DELETE FROM passage_statistics WHERE user_id = gone.user_id;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER passages_added AFTER INSERT ON passages REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION count_added_passages();
CREATE TRIGGER passages_removed AFTER DELETE ON passages REFERENCING OLD TABLE AS removed
FOR EACH STATEMENT EXECUTE FUNCTION count_removed_passages();
