-- A token is 256 random bits, so a plain SHA-256 of it cannot be turned back.
CREATE TABLE tokens (
    user_id text NOT NULL REFERENCES users,
    id text NOT NULL,
    digest bytea NOT NULL UNIQUE,
    name text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (user_id, id)
);
