"""Mask clean-up and zones."""
