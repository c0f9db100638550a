"""CSV that a spreadsheet reads as it is meant."""

from __future__ import annotations

import re

from edgeinfer.documents.text import utf8_safe

_ACTED_ON = re.compile(r"\s*[=+\-@]|[\t\r]|(?![1-9]\d{0,14}$|0$)[\d.][\d\s.,:/eE%-]*$")
"""A formula, or what would become a date or another number, such as 3-4 or 007."""


def text_cell(text: str) -> str:
    """A CSV cell, quoted if need be. An apostrophe goes before text that a spreadsheet would reinterpret."""
    text = ("'" if _ACTED_ON.match(text) else "") + utf8_safe(text)
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",;\t\r\n]', text) else text


def text_in(cell: str) -> str:
    """What `text_cell` was given, from the cell as a CSV reader gives it."""
    return cell[1:] if cell.startswith("'") and _ACTED_ON.match(cell[1:]) else cell
