"""How unusual each moment is."""
