"""Prints docs/reference/flags-and-keys.md from the code: python -m tests.support.reference > docs/reference/flags-and-keys.md"""

import json
from typing import Literal, get_args, get_origin

import typer
from pydantic import ByteSize

from edgeinfer.cli.main import build_app
from edgeinfer.config import sections
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.registry import Registry


def commands():
    return typer.main.get_command(build_app()).commands


def cell(text):
    return " ".join(str(text or "").split()).replace("|", "\\|")


def command_lines(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield f"\n### `{' '.join([name, *(each.metavar for each in arguments)])}`\n\n{command.help}\n"
    yield "| Argument | Meaning |\n|---|---|"
    for each in command.params:
        is_argument = each in arguments
        value = "" if is_argument or each.is_flag else f" {each.metavar or each.name.upper()}"
        default = f" Default: {each.default}." if type(each.default) in (int, float) else ""
        yield f"| `{cell(each.metavar if is_argument else each.opts[0] + value)}` | {cell(each.help)}{default} |"


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [each for inner in get_args(annotation) if inner is not type(None) for each in choices(inner)]


def option_lines(title, fields):
    if fields:
        yield f"\n### {title}\n\n| Key | Default | Meaning |\n|---|---|---|"
    for key, field in fields.items():
        assert field.description, f"{title}: {key} has no description"
        default = "required" if field.is_required() else ""
        if isinstance(field.default, ByteSize):
            default = f"`{field.default >> 20}MiB`"
        elif not default and field.default not in (None, {}, [], ()):
            default = f"`{cell(json.dumps(field.default).strip(chr(34)))}`"
        listed = ", ".join(f"`{each}`" for each in choices(field.annotation))
        yield f"| `{key}` | {default} | {cell(field.description)}{f' One of {listed}.' * (',' in listed)} |"


def config_sections():
    """By title, the fields of each section of a config."""
    registry, any_node = Registry(), sections.NodeKeys.model_fields
    found = {"The top level": sections.TopLevel, "`http`": sections.HttpKeys, "Any source": sections.SourceKeys}
    found |= {"Any node": sections.NodeKeys, "Any sink": sections.SinkKeys, "A model": ModelOptions}
    for kind, plugins in (("Source", registry.sources), ("Node", registry.nodes), ("Sink", registry.sinks)):
        found |= {f"{kind} `{name}`": plugin.Options for name, plugin in plugins.items()}
    for key, plugins in (("backend_options", registry.backends), ("decoder_options", registry.decoders)):
        found |= {f"`{key}` of `{name}`": plugin.Options for name, plugin in plugins.items()}
    own = {key: field for key, field in sections.ModelKeys.model_fields.items() if key not in any_node}
    return {
        title: {field.alias or key: field for key, field in options.model_fields.items()}
        for title, options in found.items()
    } | {"A model": own | ModelOptions.model_fields}


def reference():
    lines = [
        "# Flags and keys\n\nEvery flag of each command, and every key of a config. `python -m tests.support.reference` writes this page from the code.\n\n## Commands"
    ]
    lines += [line for name, command in commands().items() for line in command_lines(name, command)]
    lines.append("\n## Config")
    lines += [line for title, fields in config_sections().items() for line in option_lines(title, fields)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
