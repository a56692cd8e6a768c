"""Sorting a graph into stages, and cutting recordings into pieces of work."""
