format: 1
family: anomaly
input_size: 64x64
layout: nchw
resize: stretch
color: rgb
normalize: imagenet
variants:
- {file: model.onnx}
sha256: {learnt.u64: 0a36cba5f1f45cced9c7c1cd2e1fe679a40c70dd59d5eabea6098bdaab193c28, model.onnx: b76290938191d29d8959deff67585314d3f2114969aa616dadac33e62e2b3dbb,
  self-test.png: 54f1d74af81c51b12f782459c8716babf0241b0d7ee7c73e5cabad8dab59a06b}
self_test: {picture: self-test.png, result: '{"score": 0.0001, "mean": 0.0001}'}
