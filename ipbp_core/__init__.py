"""What a transformer's attention heads know about syntax.

The names in `__init__.pyi` are the public interface. Each is imported on first use, so that `ipbp --help` does not
wait for torch. Every submodule is internal and may change.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
