"""Rewriting a float ONNX file into a faster bundle."""
