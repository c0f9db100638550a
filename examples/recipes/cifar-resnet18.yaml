# edgeinfer train cifar-10-batches-bin/ --recipe cifar-resnet18.yaml --out run
model: timm/resnet18.a1_in1k
minutes: 10
