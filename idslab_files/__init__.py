"""From bytes to a table: archives, text, JSON, Parquet, packets and downloads.

You don't need to read this package to follow the course. It knows no model and no lesson, and what
it needs to know of datasets and tools is handed to it. Others import only the names below.
"""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, so `--help` needs no pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
