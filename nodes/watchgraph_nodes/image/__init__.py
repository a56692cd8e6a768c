"""Pictures from frames."""
