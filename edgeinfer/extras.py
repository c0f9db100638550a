"""Naming the extra that a command or a module lacks, before any import fails."""

from __future__ import annotations

from importlib.util import find_spec


def require_extra(extra: str, *modules: str) -> None:
    from edgeinfer.api import EdgeInferError

    if missing := [module for module in modules if find_spec(module) is None]:
        raise EdgeInferError(
            f"this needs the {extra} extra, and {missing[0]} is not installed. "
            f"In edgeinfer's checkout, run: pip install '.[{extra}]'"
        )
