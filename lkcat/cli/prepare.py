"""`lkcat prepare`."""

from __future__ import annotations

import click

from lkcat.cli.options import open_model, threads_option


@click.command("prepare")
@click.argument("model_names", metavar="[MODEL]...", nargs=-1)
@click.option(
    "--preset", "presets", multiple=True, metavar="NAME", help="Prepare this preset; may be repeated."
)
@threads_option
def command(model_names: tuple[str, ...], presets: tuple[str, ...]) -> None:
    """Download and compile now, so that later starts are quick and need no network.

    Without a MODEL or a preset, all presets are prepared. Run it on the robot, as the user who runs
    lkcat there. LKCAT_WEIGHTS may name a folder with the network's model.safetensors, in place of a download.
    """
    from lkcat.model.presets import PRESETS, preset_settings
    from lkcat.workflows.prepare import prepare_model, prepare_preset

    for name in model_names:
        prepare_model(open_model(name))
        click.echo(f"model {click.format_filename(name)} is ready")
    chosen = presets if presets or model_names else PRESETS
    # Those that need no download come first, and are ready even if that fails.
    for preset in sorted(chosen, key=lambda name: preset_settings(name).cues.learned):
        prepare_preset(preset)
        click.echo(f"preset {preset} is ready")
