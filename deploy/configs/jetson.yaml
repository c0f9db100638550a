# A Jetson with a USB camera. Install with `install.sh --gpu WHEEL`, and NVIDIA's wheel for its JetPack.
version: 1

sources:
  line:
    uri: /dev/v4l/by-id/usb-Camera-video-index0    # `edgeinfer doctor` lists them
    size: 1280x720
    pixel_format: mjpeg

graph:
  objects:
    model: yolox-tiny
    backend: onnxruntime
    device: tensorrt       # or cuda, which starts sooner
    precision: f16

sinks:
  broker:
    uri: mqtt://localhost:1883
  archive:
    type: file
    path: /var/lib/edgeinfer/results.jsonl
    max_size: 50MB
