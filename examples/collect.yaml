# Keeps the frames that are worth labelling, with the model's answers as first labels.
sources:
  barrier: {uri: barrier.mp4}    # or a camera

graph:
  cars: {model: yolox-nano, classes: [car]}
  tracks: {type: track, input: cars}

sinks:
  samples: {type: collect, path: samples, per_hour: 3600, random: 0.5}    # so many only because the video is short
