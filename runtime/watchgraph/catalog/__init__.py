"""Finding the footage: files, cameras, clock times and recordings."""
