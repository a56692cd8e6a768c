"""The types that pass between node families, for plugins too.

The names stand in `__init__.pyi`. Each loads on first use, so that a graph imports only what it runs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
