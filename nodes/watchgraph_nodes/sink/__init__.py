"""Everything that writes a result."""
