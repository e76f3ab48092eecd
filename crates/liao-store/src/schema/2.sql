-- The outcomes that a message had before its present one.
ALTER TABLE messages ADD COLUMN history TEXT;

-- What a message was made from. It is `linked` if it must go when an older message expires.
ALTER TABLE messages ADD COLUMN sources TEXT;
ALTER TABLE messages ADD COLUMN linked BIGINT;

-- Summaries and quotes of version 1 name no source, so they may hold their chat's oldest words.
-- They are listed first, since SQLite keeps in memory every page that an update with `LIKE` changes.
CREATE TABLE unlinked AS SELECT id FROM messages WHERE author LIKE '%{"kind":"summary"%' OR segments LIKE '%"original":{%';
UPDATE messages SET linked = 1 WHERE id IN (SELECT id FROM unlinked);
DROP TABLE unlinked;
CREATE INDEX messages_linked ON messages (chat, seq) WHERE linked = 1;

-- Version 1 knew the replies to `/memory` only by their heading.
UPDATE messages SET sources = '{"reply_to":0}'
WHERE speaker = account AND run IS NULL
    AND (segments LIKE '%"text":"关于你的笔记：%' OR segments LIKE '%"text":"My notes about you:%');

-- Messages that a gateway may still hand out, and that must not be taken from it.
CREATE TABLE erased_messages (
    chat {key} NOT NULL,
    platform_id BIGINT NOT NULL,
    PRIMARY KEY (chat, platform_id)
) {compact};

-- Version 1 kept every view that a later one had replaced.
DELETE FROM transcript WHERE seq < (SELECT view_from FROM sessions WHERE sessions.chat = transcript.chat);
