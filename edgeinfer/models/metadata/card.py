"""Model cards: YAML files that say how a model is fed and decoded."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator

from edgeinfer.api import Size
from edgeinfer.documents.validation import validate
from edgeinfer.documents.yaml_reader import Document, read_yaml
from edgeinfer.documents.yaml_writer import yaml_text
from edgeinfer.models.metadata.options import CardKeys, ExtraInput, Normalization

log = logging.getLogger(__name__)

FORMAT = 1

# A daemon's config, or one of Ultralytics' model or data set files, may share the model's name.
_FOREIGN_KEYS = {"sources", "graph", "backbone", "nc", "names"}


def _check_format(number: int) -> int:
    if number != FORMAT:
        raise ValueError(f"this edgeinfer reads format {FORMAT} only; upgrade it")
    return number


class Card(CardKeys):
    format: Annotated[int, AfterValidator(_check_format)] = FORMAT


C = TypeVar("C", bound=Card)


def card_beside(model: Path) -> Card | None:
    for path in (model.with_suffix(".yaml"), model.with_suffix(".yml")):
        if path.is_file() and path != model:
            document = read_yaml(path)
            if not (isinstance(document.data, dict) and _FOREIGN_KEYS & document.data.keys()):
                if path.suffix == ".yaml" and (other := path.with_suffix(".yml")).is_file():
                    log.warning("%s is the model's card, and %s is not read; remove one", path, other.name)
                return check_card(Card, document)
            log.warning("%s is not a model card, and is not used as one", path)
    return None


def check_card(kind: type[C], document: Document) -> C:
    data = {} if document.data is None else document.data
    if isinstance(data, dict) and str(data.get("format", FORMAT)) != str(FORMAT):
        # The keys of a newer format would only add misleading faults.
        validate(Card, {"format": data["format"]}, document.problems)
        document.problems.raise_if_any()
    document.require_values()
    card = validate(kind, data, document.problems)
    document.problems.raise_if_any()
    assert card
    return card


def card_values(facts: Mapping[str, Any]) -> dict[str, Any]:
    """The card keys among these facts, as plain data."""
    return {key: _plain(facts[key]) for key in CardKeys.model_fields if key in facts}


def card_text(values: Mapping[str, Any]) -> str:
    # Key by key, so that the top level is always in block style.
    return "".join(
        yaml_text({key: value}, short_lists=isinstance(value, list | dict), width=110)
        for key, value in {"format": FORMAT, **values}.items()
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Normalization):
        return value.as_card_value()
    if isinstance(value, dict):
        return {key: each.model_dump() if isinstance(each, ExtraInput) else each for key, each in value.items()}
    if isinstance(value, Size):
        return str(value)
    return list(map(_plain, value)) if isinstance(value, tuple) else value
