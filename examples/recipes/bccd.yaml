# Data with boxes trains a detector. The ten-minute run adds --minutes 10.
# edgeinfer train bccd/ --recipe bccd.yaml --out run
start_from: yolox-nano
minutes: 2
