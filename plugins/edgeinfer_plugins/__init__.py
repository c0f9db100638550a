"""The built-in plugins. They load as any other package's do, and import only `api` and `vision`."""
