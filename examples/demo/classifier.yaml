# Names the crop of a garment.
model: cnn
epochs: 4
augment:
  - {type: shift, most: 0.04, chance: 0.5}
formats: [onnx]
precisions: [f32]
