"""A folder of 12-megapixel JPEGs, against Ultralytics."""

from PIL import Image, ImageOps

from benchmarks import harness
from benchmarks.harness import EDGEINFER, HERE, WORK, assets

COUNT = 40


def main() -> None:
    folder, model = WORK / "photos", assets() / "models/yolov8n.onnx"
    folder.mkdir(exist_ok=True)
    # An enlarged photo is too smooth, and decodes too fast.
    grain = Image.effect_noise((4000, 3000), 24).convert("RGB")
    for path in sorted((assets() / "data/coco128/images/val").iterdir())[:COUNT]:
        if not (folder / path.name).exists():
            Image.blend(ImageOps.fit(Image.open(path).convert("RGB"), grain.size), grain, 0.15).save(
                folder / path.name, quality=92
            )
    harness.measured_engine(model)
    baseline = [harness.ultralytics_python(), HERE / "ultralytics_predict.py", model, folder]
    runs = harness.alternate({"Ultralytics": baseline, "edgeinfer": [EDGEINFER, "predict", model, folder]}, 3)
    megabytes = sum(each.stat().st_size for each in folder.iterdir()) / COUNT / 1e6
    print(f"{harness.describe_machine()}; {megabytes:.1f} MB each")
    harness.print_runs(runs)
    print(f"{runs['edgeinfer'].per_second / runs['Ultralytics'].per_second:.2f} times")


if __name__ == "__main__":
    main()
