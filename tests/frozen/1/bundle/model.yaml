format: 1
family: classifier
input_size: 8x8
resize: stretch
crop_fraction: 1.0
color: rgb
normalize:
  mean: [94.4]
  std: [50.5]
activation: softmax
labels: [other, short, tall]
extra_inputs:
  lengthInCentiMeter: {mean: 13.48947, std: 6.372217, example: 20.7}
variants:
- {file: model.onnx, made_for: onnxruntime}
- {file: model.xml, made_for: openvino}
- {file: model.tflite, made_for: tflite}
- {file: model-int8.onnx, made_for: onnxruntime}
- {file: model-int8.xml, made_for: openvino}
- {file: model-int8.tflite, made_for: tflite}
sha256: {model-int8.bin: dbc2de47bcaebfa24d1634f47de4a2e4beaf5e8885cfe457acdef8c1fc7ebc4e, model-int8.onnx: 3b9bddf62b48fcd2ceb4e1beb66b6c1b7535b10848ee8684b098a68550869308,
  model-int8.tflite: 65e1e6e6343a7724a842326a253da2bb6f342d1c78b9738b8c2d15ba5a39ab67, model-int8.xml: 32b9a39715e0a85e98dcb2233a3fce24a8a255f27d54fd58c0d353045f4e0bd9,
  model.bin: ebe32d1aa8d61599641da27c7760d5a48d5c753d5f4295854ec6c083c3093868, model.onnx: 72341348de714d15ea987fc5f32a2115577096edf7092a45bbe36385d1e09aaa,
  model.tflite: 86c93c496c308c953f9b8106dcaa9302f4217c6f913aad3ce915d0c154da1dbb, model.xml: 6812a6a8bf3b86fd6826dd5601fd18d9b1bd466ab5b2d4fa2fef5837984102e8,
  self-test.png: ae2d49d105858d4e568db71b67f453cfb7a25e0a57fe82a7d043bb96c9f71311}
self_test:
  picture: self-test.png
  answers:
  - {class_id: 0, label: other, score: 0.9842}
  - {class_id: 2, label: tall, score: 0.0132}
  - {class_id: 1, label: short, score: 0.0025}
