# One message for each car that comes into a car park. docs/recipes/number-plates.md says which models fit.
sources:
  gate: {uri: "${CAMERA}"}

graph:
  plates: {model: plate_detection.onnx}
  tracks: {type: track, input: plates}
  reader:
    model: plate_ocr.onnx
    input: tracks
    of: all
    family: text-slots
    decoder_options: {alphabet: 0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_}
  cars: {type: read, input: reader}

sinks:
  console: {type: stdout, publish: events}
  evidence: {type: snapshots, path: cars}
