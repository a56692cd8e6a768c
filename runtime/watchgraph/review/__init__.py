"""The page that a reviewer opens, and the server behind it."""
