-- An earlier release stored some home directories and credentials. They are masked here as an ingest masks them, by the
-- patterns of masking.py, so that they match and go no further.
CREATE OR REPLACE MACRO _masked(text_) AS
CASE WHEN regexp_matches(text_, {{masking_hint}}) THEN {{masked_text}} ELSE text_ END;
