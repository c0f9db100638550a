"""Functions on pixels and boxes, with no knowledge of models, engines or threads."""
