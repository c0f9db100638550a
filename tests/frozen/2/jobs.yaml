history_size: 20MB
sources:
  till: {uri: rtsp://till.example/sub, main_uri: rtsp://till.example/main}
  recorded: {uri: plant.jpg, start: 2027-01-05 08:00}
graph:
  objects: {model: yolox-nano}
  tracks: {type: track, input: objects}
  pace: {type: speed, input: tracks, points: [[0.3, 0.4], [0.6, 0.4], [0.9, 1], [0.1, 1]], metres: [7, 25]}
  bare: {type: filter, input: pace, classes: [person], with: [backpack], without: [umbrella], min_speed: 5, inside: [[0, 0], [1, 0], [1, 1]], anchor: center}
  door: {type: line, input: tracks, classes: [person], points: [[0.5, 0], [0.5, 1]]}
  queue:
    type: zone
    input: tracks
    classes: [person]
    points: {till: [[0, 0.5], [0.4, 0.5], [0.4, 1]], recorded: [[0.6, 0.4], [1, 0.4], [1, 1]]}
  long: {type: rule, input: queue, at_least: 4, for: 30, during: ["Mon-Sat 08:00-20:00"], cooldown: 300, message: Long}
  few: {type: rule, input: door, at_most: 3, direction: in}
  anyone: {type: rule, input: bare, each: true}
  still: {type: rule, input: long, is: active, repeat: true}
  private: {type: blur, input: objects, classes: [person], regions: [[[0, 0], [0.2, 0], [0, 0.2]]]}
sinks:
  phone:
    type: ntfy
    uri: https://ntfy.example/shop
    nodes: [long]
    events: [raised]
    token: ${SECRET}
    priority: 4
    picture: true
    headers: {Tags: warning}
    ca_file: cert.pem
    timeout: 5
  evidence: {type: clips, path: clips, before: 5, after: 5, max_size: 1GB, max_days: 7}
  samples: {type: collect, path: samples, model: objects, per_hour: 10, random: 0.2, max_size: 1GB}
