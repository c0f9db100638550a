"""Rewriting a float ONNX file into a faster bundle. Only here are `onnx` and NNCF imported."""
