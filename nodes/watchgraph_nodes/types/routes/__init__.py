"""Routes, a sample of them, and the dictionary of the usual ones."""
