"""`lkcat classify`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lkcat.cli.options import json_option, model_argument, open_model, print_json, threads_option
from lkcat.errors import InputError

if TYPE_CHECKING:
    from lkcat.model.prediction import Prediction


def _in_words(prediction: Prediction) -> str:
    if prediction.category:
        return f"{prediction.category} ({prediction.confidence:.0%})"
    if prediction.best:
        return f"unknown (closest: {prediction.best}, {prediction.confidence:.0%})"
    return "unknown (nothing to see)"


@click.command("classify")
@model_argument
@click.argument("pictures", metavar="PICTURE...", nargs=-1, required=True)
@json_option
@threads_option
def command(model_name: str, pictures: tuple[str, ...], as_json: bool) -> None:
    """Name what is in the centre of each picture, or of all pictures in a folder.

    A picture that cannot be read is named on standard error, the others are still classified,
    and the exit status is 1.
    """
    from lkcat.compute.threads import parallel_map
    from lkcat.model.train import progress_bar
    from lkcat.pictures.files import open_picture
    from lkcat.pictures.folders import pictures_in

    model = open_model(model_name)
    paths = [
        str(path) for name in pictures for path in (pictures_in(name) if Path(name).is_dir() else [name])
    ]
    if not paths:
        raise InputError(f"there are no pictures in {', '.join(pictures)}")

    def classify(path: str) -> Prediction | InputError:
        try:
            return model.classify(open_picture(path))
        except InputError as error:
            return error

    answers, failed = parallel_map(classify, paths), False
    piped = not sys.stdout.isatty()
    for path, answer in zip(
        paths, progress_bar(answers, "classifying", len(paths)) if piped else answers, strict=True
    ):
        if isinstance(answer, InputError):
            failed = True
            click.echo(f"lkcat: {answer}", err=True)
        elif as_json:
            print_json({"image": path, **answer.as_json()})
        else:
            click.echo(f"{click.format_filename(path)}: {_in_words(answer)}")
    if failed:
        raise SystemExit(1)
