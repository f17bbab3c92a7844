"""Results as Altair charts and images."""
