-- The migration whose SQL is applied but whose backfill is not finished, and the key of the last row that it did.
CREATE TABLE backfills (
    number integer PRIMARY KEY REFERENCES migrations,
    reached jsonb
);
