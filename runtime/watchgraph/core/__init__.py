"""Types, time, geometry, errors and the node contract. Imports no sibling."""
