"""Find the moments worth watching in fixed-camera footage, with a graph of typed nodes.

The public names stand in `__init__.pyi`. Each loads on first use, so that `--help` answers at once.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
