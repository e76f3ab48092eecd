-- `terms.rs` has cut the text into terms already, so the tokenizer only splits at spaces.
CREATE VIRTUAL TABLE search USING fts5 (terms, content = '', detail = none, columnsize = 0, tokenize = 'ascii');
INSERT INTO search (search, rank) VALUES ('secure-delete', 1), ('automerge', 8), ('pgsz', 980);
