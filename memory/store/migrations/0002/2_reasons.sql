-- A worker of schema 1 would not erase the new columns. Its erasures all name `why`, so from here on they fail whole.
-- Once the backfill has run, `note` holds only an imported reason that is not one of Gieok's own.
ALTER TABLE recalls RENAME why TO note;

-- Flags, not labels: `verify` searches all text, and would take a label for one of the user's words.
ALTER TABLE recalls
    ALTER note SET DEFAULT '',
    ADD words text[] NOT NULL DEFAULT '{}',
    ADD similarity double precision,
    ADD period_first date,
    ADD period_last date,
    ADD neighbour text,
    ADD replaces text,
    ADD latest boolean NOT NULL DEFAULT false,
    ADD always_given boolean NOT NULL DEFAULT false,
    ADD read_whole boolean NOT NULL DEFAULT false;
