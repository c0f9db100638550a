# Every key that a config has.
version: 1
device_id: gate-7
state_dir: state
workers: 2
hang_timeout: 45
http: {listen: "0.0.0.0:8480", token: "${SECRET}", hosts: [gate.example]}

x-broker: &broker
  uri: mqtts://broker.example
  username: box
  password: ${SECRET}
  ca_file: cert.pem
  cert_file: cert.pem
  key_file: key.pem
  key_password: ${SECRET}
  keepalive: 20
  timeout: 5
x-deadlines: &deadlines {first_frame_timeout: 20, stall_timeout: 3}

sources:
  yard:
    <<: *deadlines
    type: stream
    uri: rtsp://camera.example/stream2
    username: viewer
    password: ${SECRET}
    transport: udp
    decode_threads: 2
    fps: 10
  usb: {<<: *deadlines, uri: /dev/video0, size: 1280x720, frame_rate: 15, pixel_format: mjpeg, decode_threads: 1}
  ribbon: {<<: *deadlines, uri: "rpicam://0", size: 640x480, frame_rate: 10, arguments: [--rotation, 180]}
  uploads: {uri: "uploads/*.jpg", watch: true, decode_threads: 1}
  traps: {<<: *broker, topic: cameras/+/jpeg, group: boxes, live: false, client_id: traps}
  belt: {type: belt, seed: 3, frames: 100, real_time: false}

graph:
  moving:
    type: motion
    input: [yard, usb]
    threshold: 20
    min_area: 0.001
    mask: [[[0, 0], [0.3, 0], [0.3, 0.1]]]
    interval: 10
    hold: 1
  objects:
    type: model
    model: models/yolov8n.onnx
    input: moving
    sources: [yard]
    publish: true
    family: yolov8
    input_size: 640x384
    layout: nchw
    resize: letterbox
    color: rgb
    normalize: unit
    box_units: pixels
    labels: [background, person, car]
    label_offset: 1
    threshold: 0.4
    backend: openvino
    device: gpu:1
    precision: f16
    threads: 2
    iou: 0.5
    agnostic_nms: true
    max_detections: 50
    classes: [person, car]
    region: [[0, 0.2], [1, 1]]
    tiles: 3x2
    tile_overlap: 0.1
  large: {type: filter, input: objects, min_score: 0.5, min_area: 0.01, max_area: 0.5}
  tracks: {type: track, input: large, patience: 1.5, confirm: 3}
  vehicle:
    model: models/vehicle.tflite
    input: tracks
    of: [car]
    resize: center-crop
    crop_fraction: 0.875
    normalize: {mean: [120, 115, 100], std: [58, 57, 57]}
    activation: softmax
    top_k: 1
    extra_inputs: {height: {mean: 3, std: 1, example: 3}}
    values: {height: 4}
    backend_options: {delegate: libvx_delegate.so, delegate_options: {cache: "1"}}
  gate: {type: line, input: vehicle, points: [[0.5, 0], [0.5, 1]], anchor: center, margin: 0.1, by: vehicle, reset: "04:00"}
  bay: {type: zone, input: vehicle, points: [[0, 0.6], [0.4, 0.6], [0.4, 1]], anchor: top, margin: 0, by: vehicle, loiter: 30}
  boxes: {model: ssd-mobilenet-v1, family: ssd, decoder_options: {outputs: [boxes, classes, scores, count]}}
  old: {model: models/tiny.onnx, family: yolov2, decoder_options: {anchors: [[1, 1], [3, 4]]}}
  looks: {model: "hf://owner/repo/door.onnx", input: ribbon}
  door: {type: state, input: looks, debounce: 2, min_score: 0.6}

sinks:
  console: {type: stdout, publish: events}
  broker:
    <<: *broker
    client_id: gate
    topic: site/gate
    snapshots: true
    home_assistant: true
    discovery_prefix: ha
    publish: changes
    spool_size: 50MB
  archive: {type: file, path: results.jsonl, max_size: 10MB, keep: 3}
  pictures: {type: snapshots, path: events, max_size: 100MB}
  hook: {uri: "https://hooks.example/in", headers: {Authorization: "Bearer ${SECRET}"}, batch: 10, ca_file: cert.pem, timeout: 5}
