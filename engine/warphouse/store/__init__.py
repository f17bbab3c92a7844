"""The warehouse file: opening, locking, upgrading and copying it."""
