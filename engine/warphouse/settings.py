"""Every default, stated once. The SQL takes its own from here too."""

WAREHOUSE = "warehouse/results.duckdb"
# How long to wait for a locked warehouse.
WAIT_SECONDS = 30.0
# Changes within this fraction are the same.
MARGIN = 0.02
# The false discovery rate.
ALPHA = 0.05
