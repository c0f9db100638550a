"""Quantising to 8 bits: where to do it, with which ranges, and how to round the weights."""
