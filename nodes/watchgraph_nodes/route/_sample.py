from watchgraph_nodes.types.routes.sample import RouteSample

__all__ = ["RouteSample"]
