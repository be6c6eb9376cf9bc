"""The small package behind the idslab lessons on neural intrusion detection."""

import lazy_loader

__version__ = "0.6.1"

# `__init__.pyi` lists the names. Each is imported on first use, so reading doesn't wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
