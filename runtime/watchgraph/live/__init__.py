"""Running a graph on cameras as they film."""
