-- The word index: see `index/words`. A shelf is a chat, or anything else that is searched by itself.

CREATE TABLE word_segments (
    id {serial},
    shelf {key} NOT NULL,
    -- How many of the 2^32 keys share a bucket.
    width BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    -- How many texts it holds, their summed length, and the range of their ids.
    texts BIGINT NOT NULL,
    length BIGINT NOT NULL,
    lowest BIGINT NOT NULL,
    highest BIGINT NOT NULL,
    -- The ids that were removed, and that its buckets still hold.
    removed {bytes} NOT NULL,
    -- During a merge: of a source, the target; of the target, the first key that has yet to be moved.
    target BIGINT,
    next_key BIGINT
);
CREATE INDEX word_segments_by_shelf ON word_segments (shelf);

-- `place` is the segment's id times 65536, plus the bucket's number.
CREATE TABLE word_buckets (
    place {integer} PRIMARY KEY,
    lists {bytes} NOT NULL
);

-- The shelves whose segments may need merging.
CREATE TABLE untidy_shelves (
    shelf {key} PRIMARY KEY
) {compact};

-- The vector index: see `index/vectors`. A message's item is its position.

ALTER TABLE vectors RENAME COLUMN chat TO shelf;
ALTER TABLE vectors RENAME COLUMN seq TO item;

CREATE TABLE unsketched_vectors (
    shelf {key} NOT NULL,
    model {key} NOT NULL,
    item BIGINT NOT NULL,
    PRIMARY KEY (shelf, model, item)
) {compact};

CREATE TABLE sketches (
    id {serial},
    shelf {key} NOT NULL,
    model {key} NOT NULL,
    lowest BIGINT NOT NULL,
    highest BIGINT NOT NULL,
    sketch {bytes} NOT NULL
);
CREATE INDEX sketches_by_shelf ON sketches (shelf, model, lowest, highest);

-- Version 2 kept neither where a chat was last reset nor whether its view lacks lines. A state is a JSON object.
UPDATE sessions SET state = '{' || coalesce('"reset_at":' || (
    SELECT max(seq + 0) FROM messages WHERE chat = sessions.chat AND attention = 5 AND outcome LIKE '%:command:reset"%'
) || ',', '') || substr(state, 2) WHERE view_from > 0 AND state LIKE '{"%' AND state NOT LIKE '%"reset_at":%';
UPDATE sessions SET state = '{' || coalesce('"left_out_before":' || (
    SELECT max(seq) FROM messages WHERE chat = sessions.chat
) || ',', '') || substr(state, 2) WHERE state LIKE '{"%';
