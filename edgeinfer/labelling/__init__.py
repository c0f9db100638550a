"""`label`: pictures with a model's predictions as draft labels, in the formats that labelling tools import."""
