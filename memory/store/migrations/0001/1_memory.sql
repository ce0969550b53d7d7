CREATE TABLE users (
    user_id text PRIMARY KEY,
    -- Work that began under a lower count may hold erased text, and must not be written.
    erasures bigint NOT NULL DEFAULT 0,
    tombstone_key bytea NOT NULL,
    zone text
);

CREATE TABLE sessions (
    user_id text NOT NULL REFERENCES users,
    id text NOT NULL,
    started_at timestamptz NOT NULL,
    active_at timestamptz NOT NULL,
    length integer NOT NULL DEFAULT 0,
    pinned boolean NOT NULL DEFAULT false,
    summary text NOT NULL DEFAULT '',
    summarised_through integer NOT NULL DEFAULT 0,
    -- The length at its last explicit end, and when its thread last began without a checkpoint.
    ended_through integer NOT NULL DEFAULT 0,
    restarted_after integer NOT NULL DEFAULT 0,
    PRIMARY KEY (user_id, id)
);
CREATE INDEX sessions_by_activity ON sessions (user_id, active_at);

-- A session that runs through the graph is a thread, whose id is unique among all users.
CREATE TABLE threads (
    thread_id text PRIMARY KEY,
    user_id text NOT NULL REFERENCES users,
    -- A host graph holds the checkpoints, so they are not ours to prune or erase.
    hosted boolean NOT NULL DEFAULT false
);
CREATE INDEX threads_by_user ON threads (user_id);

CREATE TABLE episodes (
    user_id text NOT NULL,
    id text NOT NULL,
    session text NOT NULL,
    position integer NOT NULL,
    role text NOT NULL CHECK (role IN ('user', 'assistant', 'tool', 'other')),
    text text NOT NULL,
    said_at timestamptz NOT NULL,
    stored_at timestamptz NOT NULL,
    speaker text,
    ref text,
    imported boolean NOT NULL DEFAULT false,
    pinned boolean NOT NULL DEFAULT false,
    local_only boolean NOT NULL DEFAULT false,
    retired boolean NOT NULL DEFAULT false,
    redacted boolean NOT NULL DEFAULT false,
    passing boolean NOT NULL DEFAULT false,
    -- Its turn ran to the end of the graph, so a thread that lacks it has left it behind on purpose.
    finished boolean NOT NULL DEFAULT false,
    -- It told the assistant how to answer for the moment; the same in other sessions suggests a rule.
    feedback boolean NOT NULL DEFAULT false,
    -- It took something back, so it is read again when an older message is mined late.
    retraction boolean NOT NULL DEFAULT false,
    mined boolean NOT NULL DEFAULT false,
    PRIMARY KEY (user_id, id),
    UNIQUE (user_id, session, position),
    UNIQUE (user_id, ref, session),
    FOREIGN KEY (user_id, session) REFERENCES sessions ON DELETE CASCADE
);
CREATE INDEX episodes_by_date ON episodes (user_id, said_at);
CREATE INDEX episodes_that_expire ON episodes (user_id, stored_at) WHERE NOT (imported OR pinned);
CREATE INDEX episodes_with_feedback ON episodes (user_id, said_at) WHERE feedback;
CREATE INDEX episodes_with_retractions ON episodes (user_id, said_at) WHERE retraction;

-- Keyed hashes of the refs of erased messages, so that an import or a host graph cannot bring them back.
CREATE TABLE tombstones (
    user_id text NOT NULL REFERENCES users,
    digest bytea NOT NULL,
    PRIMARY KEY (user_id, digest)
);

CREATE TABLE memories (
    user_id text NOT NULL REFERENCES users,
    id text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('fact', 'experience', 'rule', 'digest')),
    text text NOT NULL,
    said_at timestamptz NOT NULL,
    confirmed_at timestamptz NOT NULL,
    stored_at timestamptz NOT NULL,
    status text NOT NULL CHECK (status IN ('candidate', 'active', 'superseded')),
    origin text NOT NULL CHECK (origin IN ('stated', 'inferred')),
    subject text NOT NULL,
    attribute text,
    topics text[] NOT NULL,
    importance double precision NOT NULL,
    outcome text CHECK (outcome IN ('success', 'failure')),
    session text,
    passing boolean NOT NULL,
    changeable boolean NOT NULL,
    pinned boolean NOT NULL,
    imported boolean NOT NULL,
    superseded_at timestamptz,
    -- No foreign keys: what is superseded stays so when its successor, or the episode that ended it, is gone.
    superseded_by text,
    superseded_in text,
    PRIMARY KEY (user_id, id)
);
CREATE INDEX memories_by_date ON memories (user_id, said_at, id);
CREATE INDEX memories_by_importance ON memories (user_id, importance DESC, confirmed_at DESC)
    WHERE kind = 'fact' AND status <> 'superseded' AND NOT passing;
CREATE INDEX memories_by_attribute ON memories (user_id, attribute) WHERE attribute IS NOT NULL;
CREATE INDEX memories_unsettled ON memories (user_id, session) WHERE status = 'candidate' OR passing;
CREATE INDEX memories_that_expire ON memories (user_id, stored_at) WHERE NOT (imported OR pinned);
CREATE INDEX memories_by_successor ON memories (user_id, superseded_by) WHERE superseded_by IS NOT NULL;

-- Read whole on every turn, so kept apart from the many facts.
CREATE TABLE rules (
    user_id text NOT NULL,
    id text NOT NULL,
    scope text,
    PRIMARY KEY (user_id, id),
    FOREIGN KEY (user_id, id) REFERENCES memories ON DELETE CASCADE
);

-- A digest's text is the quotes of its sources, one for each session that was folded into it.
CREATE TABLE sources (
    user_id text NOT NULL,
    memory text NOT NULL,
    number bigint GENERATED ALWAYS AS IDENTITY,
    quote text NOT NULL,
    said_at timestamptz NOT NULL,
    session text,
    episode text,
    start integer NOT NULL,
    "end" integer NOT NULL,
    PRIMARY KEY (user_id, memory, number),
    FOREIGN KEY (user_id, memory) REFERENCES memories ON DELETE CASCADE
);
CREATE INDEX sources_by_episode ON sources (user_id, episode);

CREATE TABLE conflicts (
    user_id text NOT NULL,
    newer text NOT NULL,
    older text NOT NULL,
    PRIMARY KEY (user_id, newer, older),
    FOREIGN KEY (user_id, newer) REFERENCES memories ON DELETE CASCADE,
    FOREIGN KEY (user_id, older) REFERENCES memories ON DELETE CASCADE
);

CREATE TABLE documents (
    user_id text NOT NULL REFERENCES users,
    id text NOT NULL,
    path text NOT NULL,
    text text NOT NULL,
    added_at timestamptz NOT NULL,
    local_only boolean NOT NULL,
    PRIMARY KEY (user_id, id),
    UNIQUE (user_id, path)
);

-- The last time an episode, memory or document was recalled in each session ('' outside any).
CREATE TABLE recalls (
    user_id text NOT NULL,
    item text NOT NULL,
    session text NOT NULL,
    recalled_at timestamptz NOT NULL,
    times integer NOT NULL DEFAULT 1,
    why text NOT NULL,
    PRIMARY KEY (user_id, item, session)
);

-- Work that is due, written with the change that makes it so. `item` is a session, or what to mine or index.
CREATE TABLE work (
    user_id text NOT NULL REFERENCES users,
    task text NOT NULL CHECK (task IN ('extract', 'summarise', 'consolidate', 'digest', 'index')),
    item text NOT NULL,
    due_at timestamptz NOT NULL,
    failures integer NOT NULL DEFAULT 0,
    error text,
    PRIMARY KEY (user_id, task, item)
);
