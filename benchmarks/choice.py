"""What `backend: auto` adds to a start: the first time, and once its choice is cached."""

from pathlib import Path

from benchmarks import harness
from benchmarks.harness import EDGEINFER, assets


def main() -> None:
    print(harness.describe_machine())
    for model in (assets() / "models/yolov8n.onnx", harness.optimised("yolov8n")[0]):

        def command(name: str, model: Path = model, **options: str) -> harness.Command:
            sources = {"s": {"uri": assets() / "images/formats/cat.jpg"}}
            return [
                EDGEINFER,
                "run",
                harness.config_of(name, {"sources": sources, "graph": {"m": {"model": model, **options}}}),
            ]

        for kept in Path(harness.QUIET["EDGEINFER_CACHE"]).glob("engines-*"):
            kept.unlink()
        first = harness.measure(command("auto")).first_result_s
        engine = harness.measured_engine(model)
        named = command("named", Path(engine["file"]), backend=engine["backend"], precision=engine["precision"])
        runs = harness.alternate({"auto": command("auto"), "named": named}, 7)
        cached, plain = (runs[name].first_result_s for name in ("auto", "named"))
        print(f"{model.name}: measuring {first - cached:.1f} s; a start {cached:.2f} s cached, {plain:.2f} s named")


if __name__ == "__main__":
    main()
