"""Prints docs/reference.md from the code: python -m tests.support.reference > docs/reference.md"""

import json

import typer

from edgeinfer.cli.main import build_app
from edgeinfer.config import sections
from edgeinfer.models.options import ModelOptions
from edgeinfer.registry import Registry


def commands():
    return typer.main.get_command(build_app()).commands


def cell(text):
    return " ".join(str(text or "").split()).replace("|", "\\|")


def command_lines(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield f"\n### `{' '.join([name, *(each.metavar for each in arguments)])}`\n\n{command.help}\n"
    yield "| | |\n|---|---|"
    for each in command.params:
        is_argument = each in arguments
        value = "" if is_argument or each.is_flag else f" {each.metavar or each.name.upper()}"
        default = f" Default: {each.default}." if type(each.default) in (int, float) else ""
        yield f"| `{cell(each.metavar if is_argument else each.opts[0] + value)}` | {cell(each.help)}{default} |"


def option_lines(title, options):
    if options.model_fields:
        yield f"\n### {title}\n\n| Key | Default | |\n|---|---|---|"
    for key, field in options.model_fields.items():
        default = "required" if field.is_required() else ""
        if not default and field.default not in (None, {}, [], ()):
            default = f"`{cell(json.dumps(field.default, default=str))}`"
        yield f"| `{key}` | {default} | {cell(field.description)} |"


def reference():
    registry = Registry()
    lines = ["# Reference\n\nGenerated from the code by `python -m tests.support.reference`.\n\n## Commands"]
    lines += [line for name, command in commands().items() for line in command_lines(name, command)]
    lines.append("\n## Config")
    shared = {"The top level": sections.TopLevel, "`http`": sections.HttpKeys, "Any source": sections.SourceKeys}
    shared |= {
        "Any node": sections.NodeKeys,
        "Any sink": sections.SinkKeys,
        "A model, beside `model` and `of`": ModelOptions,
    }
    for kind, plugins in (("Source", registry.sources), ("Node", registry.nodes), ("Sink", registry.sinks)):
        shared |= {f"{kind} `{name}`": plugin.Options for name, plugin in plugins.items()}
    shared |= {f"`backend_options` of `{name}`": plugin.Options for name, plugin in registry.backends.items()}
    shared |= {f"`decoder_options` of `{name}`": plugin.Options for name, plugin in registry.decoders.items()}
    lines += [line for title, options in shared.items() for line in option_lines(title, options)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
