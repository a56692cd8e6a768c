"""Routes as vectors, and dictionaries of the usual ones."""
