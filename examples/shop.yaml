# Footfall by the hour, and a phone alert when the queue is long. People are blurred in every picture.
#   edgeinfer history shop.yaml --node footfall --since 7d --csv > footfall.csv
# NTFY_URL is your topic's whole address, as in https://ntfy.sh/a-long-secret-name.
sources:
  door: {uri: rtsp://door-camera/stream2, fps: 10}
  till: {uri: rtsp://till-camera/stream2, fps: 5}

graph:
  people: {model: yolox-nano, classes: [person]}
  private: {type: blur, input: people}
  tracks: {type: track, input: people}
  footfall: {type: line, input: tracks, sources: [door], points: [[0.5, 0], [0.5, 1]], reset: daily}
  queue: {type: zone, input: tracks, sources: [till], points: [[0, 0.25], [1, 0.25], [1, 1], [0, 1]]}
  long-queue:
    type: rule
    input: queue
    at_least: 4
    for: 30
    during: ["Mon-Sat 08:00-20:00"]
    cooldown: 300
    message: The queue is long

sinks:
  phone: {type: ntfy, uri: "${NTFY_URL}", nodes: [long-queue], events: [raised]}

http: {listen: "127.0.0.1:8480"}
