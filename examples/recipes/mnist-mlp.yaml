# edgeinfer train mnist/ --recipe mnist-mlp.yaml --out run
# Its 64 features: edgeinfer export run --layer layer2 --out features
model: mlp
epochs: 4
batch: 100
optimizer: sgd
lr: 0.1
momentum: 0.9
weight_decay: 0.0004
label_smoothing: 0
augment: []
workers: 2
