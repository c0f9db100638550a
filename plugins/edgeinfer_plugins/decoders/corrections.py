"""Corrections to a model's facts that several families make."""

from __future__ import annotations

from typing import Any

from edgeinfer.api import Head, Metadata
from edgeinfer.documents import is_background

BACKGROUND = "background"


def as_relative(head: Head, evidence: str, **usual: Any) -> list[Metadata]:
    """Replaces the family's assumed defaults with those of a related model. Stated values are kept."""
    values = {key: value for key, value in usual.items() if key in head.assumed}
    return [Metadata(evidence, values)] if values else []


def with_background(head: Head, class_count: int, background_id: int = 0) -> list[Metadata]:
    """Adds a row for the background to labels that name only the real classes."""
    labels = tuple(head.facts.get("labels", ()))
    if not labels or len(labels) != class_count - 1 or "label_offset" in head.facts or is_background(labels[0]):
        return []
    filled = (*labels[:background_id], BACKGROUND, *labels[background_id:])
    return [Metadata(f"with the background as class {background_id}", {"labels": filled})]
