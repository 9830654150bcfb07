"""`lkcat teach`."""

from __future__ import annotations

from pathlib import Path

import click

from lkcat.cli.options import model_argument, taken_option, threads_option
from lkcat.cli.outputs import check_sheet, show_cutouts
from lkcat.errors import MAX_VIEWS, InputError


@click.command("teach")
@model_argument
@click.argument("words", metavar="CATEGORY PICTURE...", nargs=-1, required=True)
@click.option("--particular", is_flag=True, help="This very object: its look-alikes are refused.")
@click.option("--kind", default="", metavar="CATEGORY", help="What a particular object is found as, too.")
@click.option("--background", is_flag=True, help="The pictures show no object. Leave out CATEGORY.")
@click.option("--preset", default="fast", show_default=True, help="For a MODEL that does not exist yet.")
@taken_option
@threads_option
def command(
    model_name: str,
    words: tuple[str, ...],
    particular: bool,
    kind: str,
    background: bool,
    preset: str,
    taken: Path | None,
) -> None:
    """Add a category to MODEL, or extend one, from pictures or folders of one object.

    A MODEL that does not exist is started. If a picture cannot be read, nothing is changed.
    """
    from lkcat.model.finder.lessons import cutouts
    from lkcat.model.train import progress_bar
    from lkcat.model.view import BACKGROUND
    from lkcat.pictures.cutout import Shown
    from lkcat.pictures.files import open_picture
    from lkcat.pictures.folders import category_name, is_picture_name, pictures_in
    from lkcat.teaching.gather import MaskedCrop
    from lkcat.teaching.goal import TeachRequest
    from lkcat.teaching.notes import teaching_notes
    from lkcat.teaching.store import ModelStore

    if background and (particular or kind or taken):
        raise InputError("--background shows no object: leave out --particular, --kind and --taken")
    check_sheet(taken)
    if not background and is_picture_name(words[0]) and Path(words[0]).is_file():
        raise InputError(f"{words[0]} is a picture: name the category before the pictures")
    category, names = ("", words) if background else (category_name(words[0]), words[1:])
    paths = [path for name in names for path in (pictures_in(name) if Path(name).is_dir() else [Path(name)])]
    if not paths:
        raise InputError(f"there are no pictures in {', '.join(names)}" if names else "name some pictures")
    if len(paths) > MAX_VIEWS:
        raise InputError(f"{len(paths):,} pictures are over the limit of {MAX_VIEWS:,} views")
    store = ModelStore(model_name, create=True, preset=preset)
    views = []
    for path in progress_bar(paths, "reading", len(paths)):
        pixels = open_picture(path)
        try:
            views.append(MaskedCrop(store.model.crop(pixels)))
        except InputError as error:
            raise InputError(f"cannot read {path}: {error}") from None
    label, settings = BACKGROUND if background else 0, store.model.settings
    made = cutouts(len(paths), lambda at: Shown(open_picture(paths[at])), label, settings)
    views = [MaskedCrop(view.crop, cutout=cutout) for view, cutout in zip(views, made, strict=True)]
    request = TeachRequest(category, particular=particular, kind=kind, background=background)
    like = request.looks_like([store.model.classify(view.crop).category for view in views])
    before = store.model
    store.change(request.step, lambda model: request.taught(model, views))
    if gone := ", ".join(name for name in before.categories if name not in store.model.categories):
        click.echo(f"lkcat: {gone} had only these pictures, and is gone; `lkcat undo` restores it", err=True)
    if like:
        click.echo(f"lkcat: it looked like {like}, so the two may be confused", err=True)
    for note in teaching_notes(before, store.model, category):
        click.echo(f"lkcat: {note}", err=True)
    click.echo(f"taught {category or 'background'}; saved in {store.path}")
    if category:
        show_cutouts(store.model, model_name, taken, [category])
