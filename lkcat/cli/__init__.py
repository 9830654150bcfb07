"""The `lkcat` command. Each module here that has a `command` is one subcommand.

The modules import the library inside their functions, which keeps `lkcat --help` quick.
"""

from __future__ import annotations

import importlib
import logging
import pkgutil
import sys
from typing import Any

import click

from lkcat import __version__
from lkcat.errors import LkcatError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:
            raise click.Abort from None  # Left to click, it would print an empty line first.


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lkcat")
def lkcat() -> None:
    """Learn object categories from a few pictures, and find them in pictures and bags."""


for _module in pkgutil.iter_modules(__path__):
    if _command := getattr(importlib.import_module(f"{__name__}.{_module.name}"), "command", None):
        lkcat.add_command(_command)


def main() -> None:
    """Run the command line, where a failure is one line and a non-zero exit."""
    logging.basicConfig(format="lkcat: %(message)s")
    logging.getLogger("lkcat").setLevel(logging.INFO)
    try:
        sys.exit(lkcat(sys.argv[1:] or ["--help"], prog_name="lkcat", standalone_mode=False))
    except click.ClickException as error:
        click.echo(f"lkcat: {error.format_message()}", err=True)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except (LkcatError, OSError) as error:
        sys.exit(f"lkcat: {error}")
