# A phone alert and a clip for each person at night, and none for a passing car.
# NTFY_URL is your topic's whole address, as in https://ntfy.sh/a-long-secret-name.
sources:
  gate: {uri: rtsp://gate-camera/stream2, main_uri: rtsp://gate-camera/stream1}    # main_uri is for the clips; a file has none

graph:
  moving: {type: motion, idle: keyframes}
  objects: {model: yolox-nano, input: moving, classes: [person, car]}
  tracks: {type: track, input: objects}
  people: {type: filter, input: tracks, classes: [person], inside: [[0, 0.3], [1, 0.3], [1, 1], [0, 1]]}
  visitor: {type: rule, input: people, each: true, for: 0.5, during: ["22:00-06:00"], message: Someone is at the gate}

sinks:
  evidence: {type: clips, path: clips, nodes: [visitor], events: [raised], before: 5, after: 10}
  phone: {type: ntfy, uri: "${NTFY_URL}", nodes: [visitor], events: [raised], priority: 4}

http: {listen: "127.0.0.1:8480"}
