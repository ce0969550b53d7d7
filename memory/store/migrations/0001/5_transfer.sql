-- The keys of tombstones that came with an import. A keyed hash cannot be converted to the user's own key.
CREATE TABLE tombstone_keys (
    user_id text NOT NULL REFERENCES users,
    key bytea NOT NULL,
    PRIMARY KEY (user_id, key)
);
