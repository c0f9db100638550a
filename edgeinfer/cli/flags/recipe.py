"""The flags of `train`, which are the keys of a recipe."""

from __future__ import annotations

from edgeinfer.cli.flags.groups import Flag

OUTPUTS: list[Flag] = [
    ("formats", list[str], "A,B", "Of onnx, openvino, tflite and ncnn. Default: all but ncnn."),
    ("precisions", list[str], "A,B", "Of f32 and int8. Default: both."),
]

RECIPE: dict[str, list[Flag]] = {
    "Data": [
        ("task", str, "NAME", "anomaly, to learn from good pictures alone. Default: what the labels imply."),
        ("label_key", str, "KEY", "The key in the photos' EXIF that is the label."),
        ("extra_inputs", list[str], "A,B", "Numeric keys in the photos' EXIF that the model takes beside the picture."),
        ("val_fraction", float, "SHARE", "Held out where there is no val split. Default: 0.1, up to 2,000 pictures."),
        ("augment", str, "FILE", "An augmentation graph, or `none`."),
        ("seed", int, "N", "For the split, the order, the augmentation and the first weights. Default: 0."),
    ],
    "Model": [
        ("model", str, "NAME", "mlp, lenet, cnn, a timm model or its folder; tiny for a detector."),
        ("start_from", str, "SOURCE", "A run or checkpoint, a YOLOX ONNX file or name, or weights for a timm model."),
        ("scratch", bool, "", "Start from no pretrained weights."),
        ("width", int, "N", "The channels in the first layer of cnn or tiny."),
        ("input_size", str, "WxH", "Default: what suits the model and the pictures."),
        ("resize", str, "MODE", "For a classifier: stretch, center-crop or letterbox."),
        ("color", str, "NAME", "For mlp, lenet or cnn: rgb or grey."),
    ],
    "Schedule": [
        ("minutes", float, "M", "Fit the schedule to this time. Reading the data and exporting come on top."),
        ("epochs", float, "N", "With both, whichever ends first. With neither: 5 minutes or 100 epochs."),
        ("batch", int, "N", "Pictures in a step, over all workers."),
        ("optimizer", str, "NAME", "muon, adamw or sgd. Default: adamw for a timm model, else muon."),
        ("lr", float, "RATE", "The highest learning rate."),
        ("momentum", float, "SHARE", "Default: 0.9."),
        ("weight_decay", float, "RATE", "Pulls the weights towards 0."),
        ("schedule", str, "NAME", "linear, which warms up and then falls, or constant. Default: linear."),
        ("label_smoothing", float, "SHARE", "For a classifier. Default: 0.1."),
        ("freeze", float, "SHARE", "Of the layers, from the input on, that don't learn."),
        (
            "eval_every",
            str,
            "INTERVAL",
            "Such as `2 epochs` or `30 s`. Default: each epoch, or up to 8 times in --minutes.",
        ),
        ("checkpoint_every", str, "INTERVAL", "Default: with each evaluation."),
    ],
    "Machine": [
        ("device", str, "NAME", "auto, cpu or cuda, perhaps with :INDEX."),
        ("workers", int, "N", "Processes that share each batch. Under torchrun, that decides."),
    ],
    "Export": OUTPUTS,
}
