# Edit config/config.yaml, and run: CAMERA=rtsp://camera/stream2 docker compose up -d
name: edgeinfer

x-locked-down: &locked-down
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  edgeinfer:
    <<: *locked-down
    build: {context: ../.., dockerfile: deploy/container/Containerfile}
    environment: [CAMERA, TZ]
    volumes: ["./config:/etc/edgeinfer:ro", "state:/var/lib/edgeinfer"]
    tmpfs: [/tmp]
    # Here as well, since podman drops an image's own.
    healthcheck: {test: [CMD, edgeinfer, status], interval: 30s, timeout: 15s, start_period: 2m}
    depends_on: [broker]

  broker:
    <<: *locked-down
    image: docker.io/library/eclipse-mosquitto:2
    user: "1883:1883"
    volumes: ["./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro", "broker:/mosquitto/data"]
    # It asks for no password, so only this box may reach it.
    ports: ["127.0.0.1:1883:1883"]

volumes: {state: {}, broker: {}}
