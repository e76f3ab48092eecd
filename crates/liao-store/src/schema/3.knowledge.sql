-- Files and passages take their ids from this one row, so that no id is used twice.
CREATE TABLE knowledge_ids (
    one BIGINT PRIMARY KEY,
    last BIGINT NOT NULL
) {compact};

CREATE TABLE knowledge_files (
    version {integer} PRIMARY KEY,
    base {key} NOT NULL,
    -- None once it has been replaced or forgotten, until its passages have been deleted.
    name {key},
    record TEXT NOT NULL
);
CREATE INDEX knowledge_files_by_name ON knowledge_files (base, name);

CREATE TABLE knowledge_passages (
    item {integer} PRIMARY KEY,
    version BIGINT NOT NULL,
    heading TEXT NOT NULL,
    page BIGINT,
    words TEXT NOT NULL
);
CREATE INDEX knowledge_passages_by_file ON knowledge_passages (version, item);
