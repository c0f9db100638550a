"""Reading the files that people write by hand, and saying exactly where they are wrong."""
