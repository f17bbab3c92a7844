"""The queries on shader statistics."""
