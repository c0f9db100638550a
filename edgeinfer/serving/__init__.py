"""`edgeinfer serve`: models that answer pictures over HTTP."""
