-- The outcomes that a message had before its present one.
ALTER TABLE messages ADD COLUMN history TEXT;

-- What a message was made from. It is `linked` if it must go when an older message expires.
ALTER TABLE messages ADD COLUMN sources TEXT;
ALTER TABLE messages ADD COLUMN linked BIGINT;
CREATE INDEX messages_linked ON messages (chat, seq) WHERE linked = 1;

-- `account`, `speaker` and `platform_id` hold short ids. These hold the ids that are more than that: see `ids.rs`.
ALTER TABLE messages ADD COLUMN speaker_text TEXT;
ALTER TABLE messages ADD COLUMN platform_text TEXT;

CREATE TABLE old_speakers AS SELECT * FROM speakers;
DROP TABLE speakers;
CREATE TABLE speakers (
    person BIGINT NOT NULL,
    chat {key} NOT NULL,
    person_text {key} NOT NULL,
    PRIMARY KEY (person, chat, person_text)
) {compact};
INSERT INTO speakers SELECT person, chat, '' FROM old_speakers;
DROP TABLE old_speakers;

CREATE TABLE old_accounts AS SELECT * FROM accounts;
DROP TABLE accounts;
CREATE TABLE accounts (
    account {key} PRIMARY KEY,
    epoch BIGINT NOT NULL,
    -- The highest position issued outside the log.
    last_seq BIGINT NOT NULL
) {compact};
INSERT INTO accounts SELECT CAST(account AS TEXT), epoch, last_seq FROM old_accounts;
DROP TABLE old_accounts;

-- Messages that a gateway may still hand out, and that must not be taken from it.
CREATE TABLE erased_messages (
    chat {key} NOT NULL,
    platform_id {key} NOT NULL,
    PRIMARY KEY (chat, platform_id)
) {compact};
