"""A run's results, read back from its folder."""
