CREATE TABLE placeholders (
    user_id text NOT NULL REFERENCES users,
    type text NOT NULL,
    number integer NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (user_id, type, number)
);

-- The user's own lists: words always to hide, and names that the model may see.
CREATE TABLE words (
    user_id text NOT NULL REFERENCES users,
    word text NOT NULL,
    hidden boolean NOT NULL,
    PRIMARY KEY (user_id, word)
);

-- What went to which model, without its content.
CREATE TABLE disclosures (
    user_id text NOT NULL REFERENCES users,
    number bigint GENERATED ALWAYS AS IDENTITY,
    sent_at timestamptz NOT NULL,
    host text NOT NULL,
    model text NOT NULL,
    purpose text NOT NULL,
    items text[] NOT NULL,
    masked jsonb NOT NULL,
    PRIMARY KEY (user_id, number)
);
