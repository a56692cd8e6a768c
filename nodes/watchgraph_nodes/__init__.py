"""The built-in nodes: a folder per family, a file per method."""
