"""Planning a graph and running it."""
