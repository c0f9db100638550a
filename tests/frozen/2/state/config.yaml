device_id: box
state_dir: state
sources:
  camera: {type: paint, size: [320, 240], rate: 20}
graph:
  people: {type: walker, period: 100000}
  tracks: {type: track, input: people}
  door: {type: line, input: tracks, points: [[0.5, 0], [0.5, 1]]}
  floor: {type: zone, input: tracks, points: [[0, 0], [1, 0], [1, 1], [0, 1]]}
  anyone: {type: rule, input: people, at_least: 1}
sinks:
  console: {type: stdout}
