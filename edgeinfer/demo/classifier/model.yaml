format: 1
family: classifier
input_size: 28x28
layout: nchw
resize: stretch
crop_fraction: 1.0
color: grey
normalize:
  mean: [109.5]
  std: [63.1]
activation: softmax
labels: [T-shirt, trouser, pullover, dress, coat, sandal, shirt, sneaker, bag, ankle boot]
variants:
- {file: model.onnx}
sha256: {model.onnx: 9294a3df825e94a836a6e44b3d25698b4da3f88311e3291b18fed4a816e74476, self-test.png: 24746ce9815198e40eddbb57f67b76c1a2df791636006bc36252914772de0a22}
self_test:
  picture: self-test.png
  answers:
  - {class_id: 4, label: coat, score: 0.9593}
  - {class_id: 2, label: pullover, score: 0.0069}
  - {class_id: 6, label: shirt, score: 0.0066}
  - {class_id: 3, label: dress, score: 0.006}
  - {class_id: 9, label: ankle boot, score: 0.005}
