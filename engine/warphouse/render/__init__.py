"""Rows and charts as text, tables, images and pages. Whatever a user named stays text in each."""
