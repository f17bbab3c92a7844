"""Bytes, text, tables, numbers and times. Nothing here knows a file format."""
