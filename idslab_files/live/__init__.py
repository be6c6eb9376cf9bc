"""A pipe, which brings its lines or packets a few at a time, and can be read only once."""
