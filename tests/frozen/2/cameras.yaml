version: 1
sources:
  gate: {uri: "rtsps://camera.example/stream2", verify_tls: true}
  yard: {uri: "https://camera.example/capture", ca_file: cert.pem, fps: 2}
  uploads: {uri: "uploads/*.jpg", watch: true, catch_up: 3600}
graph:
  moving: {type: motion, idle: keyframes, longest_idle: 3}
  model: {model: bundle}
