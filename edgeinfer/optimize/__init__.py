"""Rewriting a float ONNX file into a faster bundle. Only here is `onnx` imported."""
