"""Writing YAML that `yaml_reader` reads back as it was, whatever the text in it."""

from __future__ import annotations

from typing import Any

import yaml

from edgeinfer.documents.yaml_reader import CURLY_QUOTES


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Unquoted, the reader would refuse these as a word processor's quotes and spaces. OCR dictionaries have them.
        is_odd = data.startswith(CURLY_QUOTES) or not data.isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", data, style='"' if is_odd else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def yaml_text(data: Any, *, short_lists: bool = True, width: int = 80) -> str:
    """With `short_lists`, a list or section of plain values is written inside brackets."""
    flow = None if short_lists else False
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=flow, width=width)
