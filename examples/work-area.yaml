# A phone alert for each person who is without a helmet for 3 s. The model is one that you have trained.
# NTFY_URL is your topic's whole address, as in https://ntfy.sh/a-long-secret-name.
sources:
  yard: {uri: rtsp://yard-camera/stream2, fps: 5}

graph:
  objects: {model: models/helmets}
  tracks: {type: track, input: objects}
  bare: {type: filter, input: tracks, classes: [person], without: [helmet]}
  no-helmet: {type: rule, input: bare, each: true, for: 3, message: Someone has no helmet on}

sinks:
  phone: {type: ntfy, uri: "${NTFY_URL}", nodes: [no-helmet], events: [raised]}

http: {listen: "127.0.0.1:8480"}
