"""Prints all that programs may rely on, a line for each: python -m tests.support.interface"""

import inspect
from dataclasses import fields, is_dataclass
from importlib import import_module

from edgeinfer.library.model import LoadedModel as Model
from edgeinfer.models.store.bundle import BundleCard, SelfTest
from edgeinfer.training.recipe import Recipe
from tests.support.reference import commands, config_sections

PACKAGES = (
    "edgeinfer",
    "edgeinfer.api",
    "edgeinfer.documents",
    "edgeinfer.vision",
    "edgeinfer.sklearn",
    "edgeinfer.testing",
)
OF_A_MODEL = ("predict", "stream", "summary", "close")


def parameters(name, function):
    """Each has a line of its own, so that a new one with a default changes no other."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name not in ("self", "cls"):
            where = f"at {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.description
            yield f"{name} takes {each.name} ({where}{', optional' * (each.default is not each.empty)})"


def members(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from parameters(name, thing)
    if not (inspect.isclass(thing) and getattr(thing, "__module__", "").startswith("edgeinfer")):
        return
    data = [each.name for each in fields(thing)] if is_dataclass(thing) else getattr(thing, "_fields", ())
    yield from (f"{name}.{each} (field {place})" for place, each in enumerate(data))
    bases = [base for base in thing.__bases__ if base.__module__.startswith("edgeinfer") and base.__name__[0] != "_"]
    yield from (f"{name} is a {base.__name__}" for base in bases)
    for key in {*vars(thing), *vars(thing).get("__annotations__", ())} - set(data):
        if not key.startswith(("_", "model_", "test_")) or (key == "__init__" and not data):
            yield from members(f"{name}.{key}", getattr(thing, key, None))


def interface():
    lines = set()
    for name, command in commands().items():
        lines |= {f"edgeinfer {name}"}
        for each in command.params:
            lines |= {f"edgeinfer {name} {each.metavar if each.param_type_name == 'argument' else each.opts[0]}"}
    for title, keys in (
        config_sections()
        | {"A recipe": Recipe.model_fields, "A card": BundleCard.model_fields, "A self-test": SelfTest.model_fields}
    ).items():
        lines |= {f"key of {title.replace('`', '').lower()}: {key}" for key in keys}
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            lines |= set(members(f"{package.__name__}.{name}", getattr(package, name)))
    for name in OF_A_MODEL:
        lines |= set(members(f"edgeinfer.load(...).{name}", getattr(Model, name)))
    return sorted(lines)


if __name__ == "__main__":
    print("\n".join(interface()))
