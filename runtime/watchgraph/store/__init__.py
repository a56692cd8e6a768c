"""What is kept: the cache, records and the output folder."""
