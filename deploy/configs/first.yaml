# The config that install.sh puts in place when it is given none. `edgeinfer init` writes one for your camera.
version: 1

sources:
  camera:
    uri: /dev/video0
    fps: 2

graph:
  objects:
    model: yolox-nano      # downloaded at the first start

sinks:
  broker:
    uri: mqtt://localhost:1883
