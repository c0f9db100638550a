# A Raspberry Pi 4 or 5 with a ribbon camera.
version: 1

sources:
  door:
    uri: rpicam://0
    size: 640x480
    frame_rate: 5          # an uncooled Pi throttles if all of its cores are always busy

graph:
  objects:
    model: ssd-mobilenet-v1    # 8-bit, which suits Arm cores; downloaded at the first start
    threshold: 0.5
    classes: [person, cat, dog]

sinks:
  broker:
    uri: mqtt://localhost:1883
    spool_size: 64MB
