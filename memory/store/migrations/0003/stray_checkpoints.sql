-- Behind a transaction pooler, release 0.1.0 kept checkpoints in pgvector's schema, which is next on its search path,
-- and there no erasure reached them. A host's own LangGraph may use the same tables, so only our threads' rows move.
DO $$
DECLARE
    elsewhere text := (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector');
    nodes text[] := '{__input__, __start__, __interrupt__, receive, retrieve, mask_pii, generate, tools, observe,
        extract, reconcile, consolidate, preview, confirm, erase}';
    ours text[] := ARRAY(SELECT thread_id FROM gieok.threads WHERE NOT hosted);
    kept text[];
    name text;
    stray text;
    is_any boolean;
    columns text;
BEGIN
    IF elsewhere = 'gieok' OR ours = '{}' THEN
        RETURN;
    END IF;
    IF to_regclass(elsewhere || '.checkpoints') IS NOT NULL THEN
        -- A host may have a thread of the same id. Its checkpoints name other nodes.
        EXECUTE format(
            'SELECT ARRAY(SELECT unnest($1) EXCEPT SELECT thread_id FROM %s.checkpoints
                WHERE thread_id = ANY($1) AND (checkpoint -> ''versions_seen'') - $2 <> ''{}'')', elsewhere
        ) INTO ours USING ours, nodes;
    END IF;
    -- Any other user's may hold what they erased. Those go, and their threads start again from the episodes.
    kept := ARRAY(SELECT thread_id FROM gieok.threads JOIN gieok.users USING (user_id) WHERE erasures = 0);
    FOREACH name IN ARRAY '{checkpoints, checkpoint_blobs, checkpoint_writes}'::text[] LOOP
        stray := format('%s.%I', elsewhere, name);
        CONTINUE WHEN to_regclass(stray) IS NULL;
        EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE thread_id = ANY($1))', stray) INTO is_any USING ours;
        -- Erasure needs all three tables, so after one that had rows even an empty one is made.
        CONTINUE WHEN NOT is_any AND columns IS NULL;
        EXECUTE format('CREATE TABLE IF NOT EXISTS gieok.%I (LIKE %s INCLUDING ALL)', name, stray);
        SELECT string_agg(quote_ident(attname), ', ') INTO columns FROM (
            SELECT attname FROM pg_attribute WHERE attrelid IN (to_regclass(stray), to_regclass('gieok.' || name))
            AND attnum > 0 AND NOT attisdropped GROUP BY attname HAVING count(*) = 2
        ) AS shared;
        EXECUTE format(
            'WITH moved AS (DELETE FROM %s WHERE thread_id = ANY($1) RETURNING *)
            INSERT INTO gieok.%I (%s) SELECT %3$s FROM moved WHERE thread_id = ANY($2) ON CONFLICT DO NOTHING',
            stray, name, columns
        ) USING ours, kept;
    END LOOP;
EXCEPTION WHEN insufficient_privilege OR undefined_column THEN
    -- Tables that this role cannot use, or that are not LangGraph's, were not written by it.
    NULL;
END $$;
