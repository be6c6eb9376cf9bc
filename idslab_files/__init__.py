"""From bytes to a table: archives, text, JSON, Parquet, packets and downloads.

You don't need to read this package to follow the course. It knows no model and no lesson, and what
it needs to know of datasets and tools is handed to it. Others import only the names in
`__init__.pyi`.

Reading a table, in order
    paths           find the files, and unpack them
    formats/        parse one kind of file into a `sheet`: a header, and cells under it
    packets/        the same for a capture, and live/ for a pipe
    table           recognise a sheet's dataset or tool, and its label
    roles           decide what each column is for, with the help of columns/
    parsed          keep the cells that this has parsed, if there is room
    opening         do all that for several files, and return a `source`
    blocks          give its rows as numbers and text, a block at a time
Other jobs
    download/       get a declared file, and check it
    safe_write      replace a file only if no work is lost
    spool           sort more rows than fit in memory
    threads         work on several blocks at once
    rotated_names   which files are pieces of one recording
"""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, so `--help` needs no pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
