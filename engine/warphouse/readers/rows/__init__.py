"""The builders of each family's stored rows, which the readers of that family share."""
