"""The flags of `train`, which are the keys of a recipe."""

from __future__ import annotations

from edgeinfer.cli.flags.groups import Flag

OUTPUTS: list[Flag] = [
    ("formats", list[str], "A,B", "Any of onnx, openvino, tflite and ncnn. Default: all but ncnn."),
    ("precisions", list[str], "A,B", "f32, int8 or both. Default: both."),
]

RECIPE: dict[str, list[Flag]] = {
    "Data": [
        ("task", str, "NAME", "`anomaly` learns from good pictures only. Default: inferred from the labels."),
        ("label_key", str, "KEY", "The EXIF key that holds each photo's label."),
        ("extra_inputs", list[str], "A,B", "Numeric EXIF keys that the model takes as inputs, beside the picture."),
        (
            "val_fraction",
            float,
            "SHARE",
            "Share held out if there is no val split. Default: 0.1, up to 2,000 pictures.",
        ),
        ("augment", str, "FILE", "A YAML file of augmentation steps, or `none`."),
        ("seed", int, "N", "Seeds the split, shuffling, augmentation and initial weights. Default: 0."),
    ],
    "Model": [
        ("model", str, "NAME", "mlp, lenet, cnn, a timm model or its folder; tiny for a detector."),
        (
            "start_from",
            str,
            "SOURCE",
            "Initial weights: a run, a checkpoint, a YOLOX ONNX file or name, or timm weights.",
        ),
        ("scratch", bool, "", "Start from random weights instead of pretrained ones."),
        ("width", int, "N", "The number of channels in the first layer of cnn or tiny."),
        ("input_size", str, "WxH", "The input size. Default: chosen to suit the model and the pictures."),
        ("resize", str, "MODE", "For a classifier: stretch, center-crop or letterbox."),
        ("color", str, "NAME", "For mlp, lenet or cnn: rgb or grey."),
    ],
    "Schedule": [
        ("minutes", float, "M", "Train for this long, not counting reading the data and exporting."),
        ("epochs", float, "N", "Epochs to train, unless --minutes ends first. With neither: 5 minutes or 100 epochs."),
        ("batch", int, "N", "Pictures per step, summed over all workers."),
        ("optimizer", str, "NAME", "muon, adamw or sgd. Default: adamw for a timm model, else muon."),
        ("lr", float, "RATE", "The peak learning rate."),
        ("momentum", float, "SHARE", "The optimiser's momentum. Default: 0.9."),
        ("weight_decay", float, "RATE", "Pulls the weights towards 0."),
        ("schedule", str, "NAME", "Learning rate schedule: linear (warm-up, then decay) or constant. Default: linear."),
        ("label_smoothing", float, "SHARE", "For a classifier. Default: 0.1."),
        ("freeze", float, "SHARE", "The share of the layers to freeze, counted from the input."),
        (
            "eval_every",
            str,
            "INTERVAL",
            "How often to evaluate, as in `2 epochs` or `30 s`. Default: each epoch, or up to 8 times in --minutes.",
        ),
        ("checkpoint_every", str, "INTERVAL", "How often to save a checkpoint. Default: at each evaluation."),
    ],
    "Machine": [
        ("device", str, "NAME", "auto, cpu or cuda, with an optional :INDEX."),
        ("workers", int, "N", "Processes that share each batch. Under torchrun, torchrun sets the number."),
    ],
    "Export": OUTPUTS,
}
