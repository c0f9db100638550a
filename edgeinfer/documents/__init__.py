"""Reading the files that people write, with errors that give the exact place. Plugins may use `__all__`."""

from edgeinfer.documents.archives import read_member
from edgeinfer.documents.atomic_write import write_whole
from edgeinfer.documents.dictionaries import dictionary_from, read_dictionary
from edgeinfer.documents.first_labels import NOTICE, NOTICE_FILE, as_file_name, yolo_rows
from edgeinfer.documents.labels import is_background, labels_from, read_labels, with_coco_gaps
from edgeinfer.documents.text import decode_text, utf8_safe
from edgeinfer.documents.yaml_reader import read_data

__all__ = [
    "NOTICE",
    "NOTICE_FILE",
    "as_file_name",
    "decode_text",
    "dictionary_from",
    "is_background",
    "labels_from",
    "read_data",
    "read_dictionary",
    "read_labels",
    "read_member",
    "utf8_safe",
    "with_coco_gaps",
    "write_whole",
    "yolo_rows",
]
