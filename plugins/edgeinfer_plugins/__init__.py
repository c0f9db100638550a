"""The built-in plugins. They use only what is open to any other package."""
