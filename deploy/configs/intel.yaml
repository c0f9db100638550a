# An Intel box with integrated graphics, and two network cameras on their substreams.
version: 1

x-camera: &camera
  username: viewer
  password: ${CAMERA_PASSWORD}
  fps: 10

sources:
  yard:
    <<: *camera
    uri: rtsp://yard.example/stream2
  gate:
    <<: *camera
    uri: rtsp://gate.example/stream2

graph:
  objects:
    model: yolox-tiny
    backend: openvino
    device: gpu            # or npu, or cpu
    precision: f16
    classes: [person, car, truck]

sinks:
  broker:
    uri: mqtts://broker.example
    username: edgeinfer
    password: ${MQTT_PASSWORD}
