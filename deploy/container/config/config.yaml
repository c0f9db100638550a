# Models of your own go in this folder too. To reload: docker compose kill -s HUP edgeinfer
# A container's host name changes, so the device is named here.
device_id: edgeinfer

sources:
  camera: {uri: "${CAMERA}", fps: 5}

graph:
  objects: {model: yolox-nano, classes: [person, car]}

sinks:
  broker: {uri: "mqtt://broker", publish: changes}
