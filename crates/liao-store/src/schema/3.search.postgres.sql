-- These are packed already.
ALTER TABLE word_buckets ALTER COLUMN lists SET STORAGE EXTERNAL;
ALTER TABLE sketches ALTER COLUMN sketch SET STORAGE EXTERNAL;
