"""Feature extractors: the first output, flattened."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

from edgeinfer.api import Array, Decoder, Embedding, Head, PluginOptions, WarmUp


class EmbeddingDecoder(Decoder):
    name = "embedding"
    kind = Embedding.kind
    defaults = MappingProxyType({"resize": "center-crop", "color": "rgb"})

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        """Any output will do, which is why this family is never inferred."""

    def decode(self, outputs: Sequence[Array], threshold: float) -> Embedding:
        return Embedding(outputs[0].flatten())
