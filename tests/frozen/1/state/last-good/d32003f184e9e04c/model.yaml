format: 1
family: classifier
input_size: 8x8
layout: nchw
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
