# Counts people with a student. door-model comes from `edgeinfer distill yolox-nano --like door.mp4 --classes person --out door-model`.
sources:
  door: {uri: door.mp4}    # or the camera that it was recorded from

graph:
  people: {model: door-model}
  tracks: {type: track, input: people}
  footfall: {type: line, input: tracks, points: [[0.5, 0], [0.5, 1]]}

sinks:
  console: {type: stdout, publish: events}
