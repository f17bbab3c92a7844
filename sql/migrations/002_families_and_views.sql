-- family is the reader's own, and more_families those that the file feeds as well.
-- options holds the options that shaped what was read. It is NULL for a file stored in format 1.
ALTER TABLE _files ADD COLUMN more_families VARCHAR[];
ALTER TABLE _files ADD COLUMN options VARCHAR;
