"""Turns the data in api_spec/ into headers, entry points, linker scripts and cffi declarations."""
