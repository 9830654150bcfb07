"""Write config/lkcat.yaml and the reference tables in docs/ from the settings and the commands.

tools/with-ros python tools/write_reference.py
"""

import re
from pathlib import Path

import click
import yaml

from lkcat.cli import lkcat
from lkcat.model.presets import PRESETS, ModelSettings
from lkcat_ros.settings import NodeSettings

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = sorted(NodeSettings().walk(), key=lambda setting: "." in setting[0])


def literal(value):
    return f'"{value}"' if isinstance(value, str) else yaml.safe_dump(value).splitlines()[0]


def parameter_file():
    lines = [
        "# Every parameter of the node, at its default. Copy this file and keep the lines that you change.",
        "# The key /** fits any node name and namespace.",
        "/**:",
        "  ros__parameters:",
    ]
    for name, value, spec in SETTINGS:
        allowed = "" if spec.allowed in ("text", "true or false") else f" {spec.allowed.capitalize()}."
        lines += [f"    # {spec.doc}{allowed}", f"    {name}: {literal(value)}"]
    return "\n".join(lines) + "\n"


def table_rows(settings):
    return [f"| `{name}` | `{literal(value)}` | {s.allowed} | {s.doc} |\n" for name, value, s in settings]


def after_heading(page, heading, text):
    return f"{(ROOT / page).read_text().partition(heading)[0]}{heading}\n\n{text}"


def settings_page():
    presets = "".join(
        f"| `{preset}` | {', '.join(f'`{name}={value}`' for name, value in changes.items())} |\n"
        for preset, changes in PRESETS.items()
    )
    rows = "".join(table_rows(ModelSettings().walk()))
    text = f"| Preset | Differs from the defaults by |\n| --- | --- |\n{presets}\n## All settings\n\n"
    text += f"| Setting | Default | Allowed | Meaning |\n| --- | --- | --- | --- |\n{rows}"
    return after_heading("docs/settings.md", "## Presets", text)


def option_words(option):
    return f"{', '.join(option.opts)} {option.metavar or ''}".strip()


def commands_page():
    sections = []
    for name, command in sorted(lkcat.commands.items()):
        context = click.Context(command)
        usage = " ".join(command.collect_usage_pieces(context)[1:])
        text = "\n".join(line.strip() for line in command.help.strip().splitlines())
        options = [option for option in command.params if isinstance(option, click.Option)]
        rows = "".join(
            f"| `{option_words(option)}` | {option.help} |\n"
            for option in options
            if option.name not in ("threads", "as_json")
        )
        table = f"\n| Option | Meaning |\n| --- | --- |\n{rows}" if rows else ""
        flag = " [--json]" if any(option.name == "as_json" for option in options) else ""
        sections.append(f"### `{f'lkcat {name} {usage}'.strip()}{flag}`\n\n{text}\n{table}")
    return after_heading("docs/cli.md", "## Commands", "\n".join(sections))


def reference_page():
    rows = table_rows(SETTINGS)
    table = r"(\| Parameter \| Default .*\n.*\n)(\|.*\n)*"
    return re.sub(table, lambda found: found[1] + "".join(rows), (ROOT / "docs/ros.md").read_text())


def files():
    return {
        ROOT / "config/lkcat.yaml": parameter_file(),
        ROOT / "docs/ros.md": reference_page(),
        ROOT / "docs/cli.md": commands_page(),
        ROOT / "docs/settings.md": settings_page(),
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
