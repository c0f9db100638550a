"""From a network to a bundle, with each file scored through the runtime."""
