"""From a file, a bundle or a name to a model that is fed and decoded correctly, or refused."""
