"""The built-in demo: its two models, its config, and what it shows."""
