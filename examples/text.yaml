# Any text in the pictures of a folder, line by line. docs/reference/text.md says which models fit.
sources:
  photos: {uri: "${PHOTOS}"}

graph:
  lines: {model: ch_PP-OCRv4_det_infer.onnx, family: text-regions}
  reader: {model: ch_PP-OCRv4_rec_infer.onnx, input: lines, of: all, threshold: 0.5}
