# Every step for a classifier, with branches. To see it:
# edgeinfer train photos/ --augment augment.yaml --preview sheet.png
- {type: crop, area: [0.5, 1]}
- {type: flip}
- type: one_of
  branches:
    - steps: [{type: affine, scale: [0.8, 1.2], shear: 10}]
    - steps: [{type: rotate, degrees: 20}]
    - steps: [{type: shift}]
- type: one_of
  branches:
    - weight: 2
      steps: [{type: temperature}, {type: jitter}, {type: contrast}]
    - steps: [{type: gamma}, {type: vignette}]
- type: one_of
  chance: 0.5
  branches:
    - steps: [{type: blur}]
    - steps: [{type: erase}]
    - steps: [{type: pixelate}]
    - steps: [{type: salt_and_pepper}]
