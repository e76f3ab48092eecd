-- Written for both databases: `schema.rs` fills in the words in braces.
-- A chat is written `account/key`. Moments are nanoseconds, and hours and days are counted, from the Unix epoch.

CREATE TABLE accounts (
    account BIGINT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    -- The highest position issued outside the log.
    last_seq BIGINT NOT NULL
) {compact};

CREATE TABLE chats (
    id {serial},
    chat {key} NOT NULL UNIQUE,
    title TEXT,
    last_seq BIGINT NOT NULL
);
CREATE INDEX chats_by_activity ON chats (last_seq);

CREATE TABLE messages (
    id {serial},
    account BIGINT NOT NULL,
    chat {key} NOT NULL,
    seq BIGINT NOT NULL,
    platform_id BIGINT,
    at BIGINT NOT NULL,
    speaker BIGINT NOT NULL,
    attention BIGINT NOT NULL,
    addressed BIGINT NOT NULL,
    run BIGINT,
    outcome TEXT NOT NULL,
    author TEXT NOT NULL,
    segments TEXT NOT NULL,
    UNIQUE (chat, seq)
);
CREATE INDEX messages_of_account ON messages (account, seq);
CREATE INDEX messages_by_platform_id ON messages (chat, platform_id) WHERE platform_id IS NOT NULL;
CREATE INDEX messages_due ON messages (chat, seq) WHERE attention <= 1;
CREATE INDEX messages_held ON messages (chat, seq) WHERE attention = 2;

CREATE TABLE transcript (
    chat {key} NOT NULL,
    seq BIGINT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (chat, seq)
);

CREATE TABLE sessions (
    chat {key} PRIMARY KEY,
    view_from BIGINT NOT NULL,
    wake_at BIGINT,
    state TEXT NOT NULL
);
CREATE INDEX sessions_waking ON sessions (chat, wake_at) WHERE wake_at IS NOT NULL;

CREATE TABLE outbox (
    chat {key} NOT NULL,
    id BIGINT NOT NULL,
    marked BIGINT NOT NULL,
    item TEXT NOT NULL,
    PRIMARY KEY (chat, id)
) {compact};

CREATE TABLE timers (
    chat {key} NOT NULL,
    plugin {key} NOT NULL,
    name {key} NOT NULL,
    due BIGINT NOT NULL,
    timer TEXT NOT NULL,
    PRIMARY KEY (chat, plugin, name)
);

CREATE TABLE plugin_values (
    plugin {key} NOT NULL,
    name {key} NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (plugin, name)
);

CREATE TABLE runs (
    chat {key} NOT NULL,
    id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    trace TEXT NOT NULL,
    PRIMARY KEY (chat, id)
);
CREATE INDEX runs_by_id ON runs (id);
CREATE INDEX runs_failed ON runs (id) WHERE failed = 1;

CREATE TABLE purses (
    day {key} NOT NULL,
    purse {key} NOT NULL,
    tokens BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    PRIMARY KEY (day, purse)
) {compact};

CREATE TABLE vectors (
    chat {key} NOT NULL,
    seq BIGINT NOT NULL,
    model {key} NOT NULL,
    vector {bytes} NOT NULL,
    PRIMARY KEY (chat, seq, model)
);

-- What `digest.rs` has yet to work into the tables after these two.

CREATE TABLE pending_messages (
    message {integer} PRIMARY KEY,
    -- The segments that the index holds, if the message was revised after it was digested.
    indexed TEXT
);

CREATE TABLE pending_calls (
    id {serial},
    hour BIGINT NOT NULL,
    chat TEXT NOT NULL,
    person TEXT NOT NULL,
    task TEXT NOT NULL,
    model TEXT NOT NULL,
    calls BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    input BIGINT NOT NULL,
    cached BIGINT NOT NULL,
    output BIGINT NOT NULL,
    micros BIGINT NOT NULL
);

CREATE TABLE speakers (
    person BIGINT NOT NULL,
    chat {key} NOT NULL,
    PRIMARY KEY (person, chat)
) {compact};

CREATE TABLE media (
    hash {key} NOT NULL,
    message BIGINT NOT NULL,
    PRIMARY KEY (hash, message)
) {compact};

-- The empty chat stands for all chats.
CREATE TABLE activity (
    chat {key} NOT NULL,
    hour BIGINT NOT NULL,
    heard BIGINT NOT NULL,
    sent BIGINT NOT NULL,
    first_message BIGINT NOT NULL,
    last_message BIGINT NOT NULL,
    PRIMARY KEY (chat, hour)
) {compact};

CREATE TABLE usage_hours (
    hour BIGINT NOT NULL,
    chat {key} NOT NULL,
    person {key} NOT NULL,
    task {key} NOT NULL,
    model {key} NOT NULL,
    calls BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    input BIGINT NOT NULL,
    cached BIGINT NOT NULL,
    output BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    PRIMARY KEY (chat, hour, person, task, model)
) {compact};
CREATE INDEX usage_by_hour ON usage_hours (hour);
CREATE INDEX usage_by_person ON usage_hours (person, hour);

-- `usage_hours` summed for each day by one of its first five columns.
CREATE TABLE usage_days (
    dimension {key} NOT NULL,
    day BIGINT NOT NULL,
    name {key} NOT NULL,
    calls BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    input BIGINT NOT NULL,
    cached BIGINT NOT NULL,
    output BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    PRIMARY KEY (dimension, day, name)
) {compact};
