"""`label`: pictures with a model's answers as first labels, as labelling tools import them."""
