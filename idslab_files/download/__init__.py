"""Get a declared file, from a server or from a folder, and check it."""
