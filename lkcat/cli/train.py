"""`lkcat train`."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path

import click

from lkcat.cli.options import set_option, taken_option, threads_option
from lkcat.cli.outputs import check_sheet, model_output, show_cutouts


@click.command("train")
@click.argument("folder")
@click.option("-o", "--output", type=Path, required=True, metavar="MODEL", help="The model file to write.")
@click.option("--preset", default="fast", show_default=True, help="fast, accurate or classic.")
@set_option
@click.option("--background", metavar="FOLDER", help="Pictures of none of the categories.")
@click.option(
    "--search", is_flag=True, help="Choose the kernel's and the SVM's settings on held-out objects."
)
@click.option("--grid", multiple=True, metavar="KEY=A,B,...", help="Search just these values.")
@click.option(
    "--validate",
    type=click.Choice(["plain", "scaled", "occluded", "cluttered"], case_sensitive=False),
    help="Search on validation views that are changed in this way.",
)
@click.option(
    "--validation", metavar="FOLDER", help="Search on these pictures, in place of held-out objects."
)
@click.option("--cluster", metavar="ADDRESS", help="Search on the Dask cluster at tcp://HOST:PORT.")
@taken_option
@threads_option
def command(
    folder: str,
    output: Path,
    preset: str,
    changes: dict[str, str],
    background: str | None,
    search: bool,
    grid: tuple[str, ...],
    validate: str | None,
    validation: str | None,
    cluster: str | None,
    taken: Path | None,
) -> None:
    """Learn the categories of FOLDER/CATEGORY/**/picture, or of an export with COCO or YOLO labels.

    Each option about the search implies --search. What --set gives is not searched.
    """
    from lkcat.model.presets import preset_settings
    from lkcat.model.summary import summary_lines
    from lkcat.model.train import progress_bar, train

    check_sheet(taken)
    replacement = model_output(output)
    if search or grid or validate or validation or cluster:
        from lkcat.model import search as selection
        from lkcat.workflows.cluster import workers

        given = {key: text.split(",") for key, _, text in (item.partition("=") for item in grid)}
        values = selection.search_grid(preset_settings(preset, changes), given, fixed=changes)
        # Here each job already keeps all cores busy, so only a cluster runs several at once.
        with workers(cluster) if cluster else nullcontext():
            model = train(folder, preset, changes, background, progress=True)
            model, trials = selection.search(model, values, validate or "plain", validation, progress_bar)
        click.echo("\n".join([f"the best of {len(trials)} trials:", *(f"  {trial}" for trial in trials[:5])]))
    else:
        model = train(folder, preset, changes, background, progress=True)
    replacement.save(model.write, "train anew")
    click.echo("\n".join([f"saved {output}", *summary_lines(model)]))
    show_cutouts(model, output, taken)
