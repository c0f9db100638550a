# For photos whose EXIF UserComment is like {"plantName": "a", "lengthInCentiMeter": 12.5, "lengthInPixel": 830}.
# edgeinfer train plants/ --recipe plants.yaml --out run
label_key: plantName
extra_inputs: [lengthInCentiMeter, lengthInPixel]
minutes: 1
