"""Trackers that follow a target by its looks."""
