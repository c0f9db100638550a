"""Functions on pixels and boxes, with no knowledge of models, engines or threads. Plugins may use `__all__`."""

from edgeinfer.api.boxes import areas, from_centers, intersections, overlaps
from edgeinfer.api.rotated import overlaps as rotated_overlaps
from edgeinfer.vision.media import find_media, is_hidden, is_media, media_kind, natural_key
from edgeinfer.vision.pictures import StoredPicture, cut_out, picture_format, read_picture
from edgeinfer.vision.stretching import ValueRange, stretch

__all__ = [
    "StoredPicture",
    "ValueRange",
    "areas",
    "cut_out",
    "find_media",
    "from_centers",
    "intersections",
    "is_hidden",
    "is_media",
    "media_kind",
    "natural_key",
    "overlaps",
    "picture_format",
    "read_picture",
    "rotated_overlaps",
    "stretch",
]
