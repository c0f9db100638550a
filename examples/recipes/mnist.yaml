# edgeinfer train mnist/ --recipe mnist.yaml --out run
minutes: 5
