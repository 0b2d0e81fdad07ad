"""What a probe and its model make of a user's sentences.

The modules in `__init__.pyi` need torch, so each is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
