-- The outcomes that a message had before its present one.
ALTER TABLE messages ADD COLUMN history TEXT;

-- What a message was made from, and the position of the oldest message that it cannot outlast.
ALTER TABLE messages ADD COLUMN sources TEXT;
ALTER TABLE messages ADD COLUMN oldest_source BIGINT;

-- Summaries and quotes of version 1 name no source, so they may hold their chat's oldest words.
UPDATE messages SET oldest_source = (SELECT min(seq) FROM messages earlier WHERE earlier.chat = messages.chat)
WHERE author LIKE '%{"kind":"summary"%' OR segments LIKE '%"original":{%';
CREATE INDEX messages_by_oldest_source ON messages (chat, oldest_source) WHERE oldest_source IS NOT NULL;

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
