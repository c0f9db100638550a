# Counts people with a student. hall-model comes from `edgeinfer distill yolox-nano --like hall.mp4 --classes person --out hall-model`.
sources:
  hall: {uri: hall.mp4}    # or the camera that it was recorded from

graph:
  people: {model: hall-model}
  tracks: {type: track, input: people}
  footfall: {type: line, input: tracks, points: [[0.5, 0], [0.5, 1]]}

sinks:
  console: {type: stdout, publish: events}
