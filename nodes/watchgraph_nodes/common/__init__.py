"""Code that several node families build on. Imports no family."""
