-- Entered before the dump begins, so that the receipt of an erasure made meanwhile names it too.
CREATE TABLE backups (
    id text PRIMARY KEY,
    made_at timestamptz NOT NULL,
    path text NOT NULL,
    encrypted boolean NOT NULL,
    -- False for an entry that came with a restore: this store may have missed erasures that followed it.
    made_here boolean NOT NULL DEFAULT true
);

-- So that restoring a backup does not make a revoked token work again.
CREATE TABLE revocations (
    user_id text NOT NULL,
    token text NOT NULL,
    PRIMARY KEY (user_id, token)
);
