CREATE TABLE search (
    rowid BIGINT PRIMARY KEY,
    terms TSVECTOR NOT NULL
);
CREATE INDEX search_by_term ON search USING gin (terms) WITH (gin_pending_list_limit = 512);

CREATE TABLE blobs (
    name {key} PRIMARY KEY,
    pinned BIGINT NOT NULL,
    stored_at BIGINT NOT NULL,
    bytes BYTEA NOT NULL
);
-- Media is compressed already.
ALTER TABLE blobs ALTER COLUMN bytes SET STORAGE EXTERNAL;

-- The last transaction of each connection, by which it learns the fate of a commit whose answer was lost.
CREATE TABLE writers (
    writer BIGINT PRIMARY KEY,
    committed BIGINT NOT NULL,
    missed BIGINT NOT NULL DEFAULT -1,
    seen TIMESTAMPTZ NOT NULL DEFAULT now()
);
