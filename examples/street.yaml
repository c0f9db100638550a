# Vehicles by class and direction for each hour, and an event with a picture for each one over 50 km/h.
#   edgeinfer history street.yaml --node traffic --since today --csv > traffic.csv
sources:
  street: {uri: rtsp://street-camera/stream2}

graph:
  vehicles: {model: yolox-nano, classes: [car, truck, bus, motorcycle, bicycle]}
  tracks: {type: track, input: vehicles}
  # A rectangle on the road, 7 m across and 25 m along. Lane markings make good corners.
  pace: {type: speed, input: tracks, points: [[0.3, 0.4], [0.6, 0.4], [0.9, 1], [0.1, 1]], metres: [7, 25]}
  traffic: {type: line, input: pace, points: [[1, 0.7], [0, 0.7]]}    # `in` is towards the camera
  fast: {type: filter, input: pace, min_speed: 50}
  speeding: {type: rule, input: fast, each: true, for: 0.2}

sinks:
  log: {type: file, path: speeding.jsonl, publish: events, nodes: [speeding], events: [raised]}
  pictures: {type: snapshots, path: speeding, nodes: [speeding], events: [raised]}

http: {listen: "127.0.0.1:8480"}
