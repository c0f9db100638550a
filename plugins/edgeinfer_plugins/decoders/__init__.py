"""One file per model family."""

from edgeinfer.api import Decoder, hookimpl
from edgeinfer_plugins.decoders.anomaly import AnomalyMap
from edgeinfer_plugins.decoders.classifier import Classifier
from edgeinfer_plugins.decoders.detr.decoder import Detr
from edgeinfer_plugins.decoders.embedding import EmbeddingDecoder
from edgeinfer_plugins.decoders.fomo import Fomo
from edgeinfer_plugins.decoders.movenet import MoveNet
from edgeinfer_plugins.decoders.ssd.detection_output import DetectionOutput
from edgeinfer_plugins.decoders.ssd.tensorflow import Ssd
from edgeinfer_plugins.decoders.ssd.ultraface import UltraFace
from edgeinfer_plugins.decoders.text.ctc import Ctc
from edgeinfer_plugins.decoders.text.regions import TextRegions
from edgeinfer_plugins.decoders.text.slots import TextSlots
from edgeinfer_plugins.decoders.yolo.anchored.fastest_v2 import FastestV2
from edgeinfer_plugins.decoders.yolo.anchored.v5_heads import YoloV5Heads
from edgeinfer_plugins.decoders.yolo.end_to_end import YoloEndToEnd
from edgeinfer_plugins.decoders.yolo.maps import YoloEndToEndMaps, YoloV8Maps, YoloXMaps
from edgeinfer_plugins.decoders.yolo.nas import YoloNas
from edgeinfer_plugins.decoders.yolo.v2 import YoloV2
from edgeinfer_plugins.decoders.yolo.v5 import YoloV5
from edgeinfer_plugins.decoders.yolo.v8 import YoloV8
from edgeinfer_plugins.decoders.yolo.with_nms import YoloWithNms
from edgeinfer_plugins.decoders.yolo.yolox import YoloX


@hookimpl
def edgeinfer_decoders() -> list[type[Decoder]]:
    whole: list[type[Decoder]] = [Classifier, EmbeddingDecoder, Ssd, YoloEndToEnd, YoloV2, YoloV5, YoloV8, YoloX]
    whole += [DetectionOutput, Detr, FastestV2, Fomo, MoveNet, UltraFace, YoloNas, YoloV5Heads, YoloWithNms]
    return [*whole, YoloEndToEndMaps, YoloV8Maps, YoloXMaps, Ctc, TextRegions, TextSlots, AnomalyMap]
