from watchgraph_nodes.types.routes.dictionary import RouteDictionary, learn

__all__ = ["RouteDictionary", "learn"]
