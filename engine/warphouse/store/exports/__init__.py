"""A directory or bucket that many machines export their runs to, and that `merge` reads back."""
