"""`edgeinfer.draw`"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext

from PIL import Image

from edgeinfer.api import Frame, Result
from edgeinfer.vision.canvas import ImageCanvas
from edgeinfer.vision.pictures import AnyImage, as_picture


def drawn(image: AnyImage | Frame, results: Sequence[Result], *, bgr: bool) -> Image.Image:
    with nullcontext(image.picture) if isinstance(image, Frame) else as_picture(image, bgr=bgr) as picture:
        canvas = ImageCanvas(picture.rgb())
    for result in results:
        result.draw_on(canvas)
        if outline := result.outline():
            canvas.outline(outline)
    return canvas.image
