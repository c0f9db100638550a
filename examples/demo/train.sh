#!/bin/sh
# Makes the demo's models and garments again, in a checkout with the train extra. It takes about ten minutes.
# The argument is Fashion-MNIST's folder. The default is that of Debian's dataset-fashion-mnist.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python "$here/make_data.py" "${1:-/usr/share/datasets/fashion-mnist}" "$work"
edgeinfer train "$work/scenes" --recipe "$here/detector.yaml" --out "$work/detector"
edgeinfer train "$work/crops" --recipe "$here/classifier.yaml" --out "$work/classifier"
for model in detector classifier; do
    rm -rf "$here/../../edgeinfer/demo/$model"
    cp -r "$work/$model/model" "$here/../../edgeinfer/demo/$model"
done
