"""The `idslab` command, and all that runs, builds and marks notebooks. No notebook imports it."""

import sys

# nbformat imports jsonschema, which imports this checker of web addresses if Jupyter has installed
# it. No notebook's schema uses it, and it takes most of a second to load in every process.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
