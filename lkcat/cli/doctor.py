"""lkcat doctor"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from lkcat.cli.bag_options import topic_options
from lkcat.cli.options import json_option, print_json, set_option
from lkcat.errors import LkcatError
from lkcat.workflows.doctor.finding import Finding


@click.command("doctor")
@click.argument("names", metavar="[MODEL] [BAG]...", nargs=-1)
@click.option("--model", metavar="MODEL", help="The model, where its name could be taken for a bag's.")
@click.option("--bag", "bags", metavar="BAG", multiple=True, help="A bag, whatever its name.")
@topic_options
@set_option
@json_option
def command(
    names: tuple[str, ...],
    model: str | None,
    bags: tuple[str, ...],
    changes: dict[str, str],
    as_json: bool,
    **topics: Any,
) -> None:
    """Check the installation, a model and bags, and say how to mend what is wrong."""
    from lkcat.workflows.doctor.installation import check_installation

    errors = _show(check_installation(), as_json)
    if (names or model or bags) and not errors:
        errors = _show(_check_files(list(names), model, bags, changes, topics), as_json)
    if errors:
        raise LkcatError(f"doctor found {errors} error{'s' * (errors > 1)}: see the remedies above")


def _check_files(
    names: list[str], model_name: str | None, bags: tuple[str, ...], changes: dict[str, str], topics: dict
) -> Iterator[Finding]:
    from lkcat.compute.threads import cap_threads
    from lkcat.engine import PerceptionSettings
    from lkcat.sources.bag import looks_like_bag
    from lkcat.sources.topics import Topics
    from lkcat.workflows.doctor.bag import check_bag
    from lkcat.workflows.doctor.model import check_model

    cap_threads()
    settings = PerceptionSettings().override(changes).scene
    if names and not model_name and not looks_like_bag(Path(names[0])):
        model_name = names.pop(0)
    model = (yield from check_model(model_name)) if model_name else None
    for bag in *names, *bags:
        yield from check_bag(Path(bag), Topics(**topics), settings, model)


def _show(findings: Iterator[Finding], as_json: bool) -> int:
    """Print them as they come, and count the errors."""
    errors = 0
    for finding in findings:
        errors += finding.level == "error"
        if as_json:
            print_json(finding._asdict())
        else:
            remedy = f"\n{'':8}-> {finding.remedy}" if finding.remedy else ""
            click.echo(f"{finding.level:8}{finding.subject}: {finding.message}{remedy}")
    return errors
