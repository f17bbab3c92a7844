"""The queries on traces."""
