"""From files to model inputs: catalogue, fetch, read, clean, prepare."""
