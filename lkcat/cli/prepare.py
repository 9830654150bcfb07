"""`lkcat prepare`."""

from __future__ import annotations

import click

from lkcat.cli.options import open_model, set_option, threads_option


@click.command("prepare")
@click.argument("model_names", metavar="[MODEL]...", nargs=-1)
@click.option(
    "--preset", "presets", multiple=True, metavar="NAME", help="Prepare this preset; may be repeated."
)
@set_option
@threads_option
def command(model_names: tuple[str, ...], presets: tuple[str, ...], changes: dict[str, str]) -> None:
    """Download and compile now, so that later starts are quick and need no network.

    Without a MODEL or a preset, all presets are prepared. Run it on the robot, as the user who runs lkcat
    there. --set takes the scene's settings, such as detector=never. LKCAT_WEIGHTS may name a folder with
    the networks' files, in place of a download.
    """
    from lkcat.model.model import Model
    from lkcat.model.presets import PRESETS
    from lkcat.scene.settings import PipelineSettings
    from lkcat.workflows.prepare import downloads, prepare_model, prepare_preset

    def announce(model: Model) -> None:
        if files := downloads(model, settings):
            sizes = ", ".join(f"{file.repository}/{file.name} ({file.megabytes} MB)" for file in files)
            click.echo(f"{sum(file.megabytes for file in files)} MB to download: {sizes}", err=True)

    settings = PipelineSettings().override(changes)
    for name in model_names:
        announce(model := open_model(name))
        prepare_model(model, settings)
        click.echo(f"model {click.format_filename(name)} is ready")
    chosen = map(Model.empty, presets if presets or model_names else PRESETS)
    # Those that need no download come first, and are ready even if that fails.
    for model in sorted(chosen, key=lambda model: model.settings.cues.learned):
        announce(model)
        prepare_preset(model.preset, settings)
        click.echo(f"preset {model.preset} is ready")
