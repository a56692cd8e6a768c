from watchgraph_nodes.types.motion import Flow, Grid, direction_entropy

__all__ = ["Flow", "Grid", "direction_entropy"]
