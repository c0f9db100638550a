"""Peak memory of `predict` on 2,000 pictures and on 20,000."""

from __future__ import annotations

import tempfile
from pathlib import Path

from benchmarks.harness import EDGEINFER, assets, describe_machine, measure


def main() -> None:
    model = assets() / "models/mobilenet_v1_0.25_224_float.tflite"
    photos = sorted((assets() / "data/imagenet200").iterdir())
    print(f"{describe_machine()}\n\n| pictures | peak memory |\n|---|---|")
    for count in (2_000, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(count):
                Path(folder, f"IMG_{number}.jpg").symlink_to(photos[number % len(photos)])
            run = measure([EDGEINFER, "predict", model, folder, "--backend", "tflite"])
        assert run.results == count
        print(f"| {count:,} | {run.peak_mb:.1f} MB |")


if __name__ == "__main__":
    main()
