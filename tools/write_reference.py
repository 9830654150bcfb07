"""Write config/lkcat.yaml and the parameter table of docs/ros.md from the settings.

tools/with-ros python tools/write_reference.py
"""

import re
from pathlib import Path

import yaml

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


def reference_page():
    rows = [f"| `{name}` | `{literal(value)}` | {s.allowed} | {s.doc} |\n" for name, value, s in SETTINGS]
    table = r"(\| Parameter \| Default .*\n.*\n)(\|.*\n)*"
    return re.sub(table, lambda found: found[1] + "".join(rows), (ROOT / "docs/ros.md").read_text())


def files():
    return {ROOT / "config/lkcat.yaml": parameter_file(), ROOT / "docs/ros.md": reference_page()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
