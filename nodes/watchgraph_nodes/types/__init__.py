"""The types that pass between node families, for plugins too."""
