format: 1
family: yolox-maps
input_size: 224x128
layout: nchw
resize: letterbox-corner
color: rgb
normalize: unit
labels: [garment]
threshold: 0.71
variants:
- {file: model.onnx}
sha256: {model.onnx: 8ea99130e972fc5afe8d59d0c23a6fba0f09bddd49b6df931d2cff6caf0249fb, self-test.png: fc26771d797961f90ffa53930356ebd18204a98c0bb20bebb8590ed700fd28a3}
self_test:
  picture: self-test.png
  answers:
  - class_id: 0
    label: garment
    score: 0.9643
    box: [171.5, 89.8, 201.0, 120.7]
  - class_id: 0
    label: garment
    score: 0.9552
    box: [108.7, 45.6, 139.9, 78.3]
  - class_id: 0
    label: garment
    score: 0.9524
    box: [70.2, 88.5, 95.7, 120.7]
  - class_id: 0
    label: garment
    score: 0.9511
    box: [8.2, 50.0, 39.1, 75.6]
  - class_id: 0
    label: garment
    score: 0.9478
    box: [135.8, 5.7, 157.9, 35.4]
