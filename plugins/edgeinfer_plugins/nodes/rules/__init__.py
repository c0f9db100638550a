"""The `rule` node: a test of its input, how long it must hold, and the hours in which it applies."""
