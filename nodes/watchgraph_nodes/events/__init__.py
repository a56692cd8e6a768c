"""From scores to the moments worth watching."""
