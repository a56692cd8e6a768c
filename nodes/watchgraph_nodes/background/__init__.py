"""Background models: pictures in, foreground masks out."""
