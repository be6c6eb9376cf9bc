"""The lessons' diagrams. Each function makes one figure, in the notation of its lesson."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, so a lesson loads only its own.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
