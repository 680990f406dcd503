"""Comparing results: `diff` with another file, and `parity` with OpenCV."""
