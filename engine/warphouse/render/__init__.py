"""Results as terminal text, CSV, JSON, Markdown and LaTeX."""
