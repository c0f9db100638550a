# edgeinfer train cifar-10-batches-bin/ --recipe cifar-scratch.yaml --out run
scratch: true
minutes: 10
