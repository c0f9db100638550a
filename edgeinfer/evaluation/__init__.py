"""Scoring a model on labelled data, through the same code that runs on the device."""
