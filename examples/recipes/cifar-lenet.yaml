# edgeinfer train cifar-10-batches-bin/ --recipe cifar-lenet.yaml --out run
model: lenet
epochs: 10
batch: 4
optimizer: sgd
lr: 0.0005
momentum: 0.9
weight_decay: 0
schedule: constant
label_smoothing: 0
augment: []
