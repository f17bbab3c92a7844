"""From paths on a command line to stored runs."""
