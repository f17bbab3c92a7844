"""Limits on input, far above real files, that keep a wrong file from exhausting time or memory."""

LINE_BYTES = 16 * 2**20
COLUMNS = 20_000
# Empty cells take memory too. A table that is read whole may have this many cells, or one for each byte of its text.
FREE_CELLS = 2_000_000
JSON_BYTES = 256 * 2**20
# In a trace: one event, or the other keys before or after the events.
BETWEEN_EVENTS_BYTES = 64 * 2**20
# Repetitive profiler output compresses about 100-fold; deflate cannot pass 1,032-fold.
GZIP_RATIO = 500
GZIP_FREE_BYTES = 16 * 2**20
