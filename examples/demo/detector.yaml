# Finds the garments on the demo's belt.
model: tiny
input_size: 224x128
epochs: 12
augment:
  - {type: shift, most: 0.05}
formats: [onnx]
precisions: [f32]
