"""The `collect` sink: the frames that are worth labelling, with the model's answers as first labels."""
