"""`lkcat find`."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lkcat.cli.options import json_option, model_argument, open_model, print_json, set_option, threads_option
from lkcat.errors import InputError

if TYPE_CHECKING:
    from lkcat.model.model import Model
    from lkcat.pictures.pixels import Metres
    from lkcat.scene.result import Detection
    from lkcat.scene.settings import PipelineSettings

log = logging.getLogger(__name__)


def _depth(path: str, unit: float) -> Metres:
    from lkcat.messages.compressed import stored_array
    from lkcat.scene.sensors.frame import to_metres

    try:
        depth = stored_array(Path(path).read_bytes())
    except (InputError, OSError) as error:
        raise InputError(f"cannot read the depth {path}: {getattr(error, 'strerror', error)}") from None
    if depth.shape[2] != 1 or depth.itemsize < 2:
        raise InputError(f"{path} is not depth: use a 16-bit grey PNG, or a float TIFF in metres")
    return to_metres(depth[..., 0], unit)


def _in_words(found: Detection) -> str:
    seen = found.prediction
    basis = ", by name" * (seen.basis == "name")
    words = f"{seen.category} ({seen.confidence:.0%}{basis})" if seen.category else "unknown"
    words += ", {2}x{3} px at ({0}, {1})".format(*found.box)
    if found.placement:
        words += ", position ({:.3f}, {:.3f}, {:.3f}) m".format(*found.placement.position)
    return ", ".join([words, *found.colours[:1]])


def _check_names(model: Model, settings: PipelineSettings, names: tuple[str, ...]) -> None:
    from lkcat.scene.world.grammar import NoWordError, understand

    for name in names:
        try:
            understand(name, model, settings)
        except NoWordError as error:
            log.warning("%s", error)


@click.command("find")
@model_argument
@click.argument("pictures", metavar="PICTURE...", nargs=-1, required=True)
@click.option("--for", "names", metavar="NAME", multiple=True, help="Look only for this; may be repeated.")
@click.option("--weak", is_flag=True, help="Also list the candidates that are not accepted.")
@click.option("--depth", metavar="PNG", help="16-bit depth in millimetres, aligned to the picture.")
@click.option("--camera", metavar="FX,FY,CX,CY|YAML", help="The intrinsics in pixels, or a calibration file.")
@click.option("-o", "--output", metavar="FILE", help="Write the picture with boxes and names.")
@set_option
@json_option
@threads_option
def command(
    model_name: str,
    pictures: tuple[str, ...],
    names: tuple[str, ...],
    weak: bool,
    depth: str | None,
    camera: str | None,
    output: str | None,
    changes: dict[str, str],
    as_json: bool,
) -> None:
    """List the objects anywhere in pictures; with depth, also where they are."""
    from lkcat.compute.threads import parallel_map
    from lkcat.pictures.files import open_picture, write_picture
    from lkcat.scene.pipeline import PipelineSettings, find_objects
    from lkcat.sources.calibration import read_camera
    from lkcat.views.overlay import draw

    if depth and not camera:
        raise InputError("--depth needs the intrinsics too: add --camera FX,FY,CX,CY")
    if (depth or output) and len(pictures) > 1:
        raise InputError("--depth and --output are for a single picture")
    inputs = {Path(name).resolve() for name in (*pictures, depth, model_name) if name}
    if output and Path(output).resolve() in inputs:
        raise InputError(f"{output} is an input; choose another name for the output")
    settings, intrinsics = PipelineSettings().override(changes), read_camera(camera) if camera else None
    depth_m = _depth(depth, settings.depth_unit) if depth else None
    model = open_model(model_name)
    _check_names(model, settings, names)
    if model.finder and len(pictures) > 1:
        model.finder.warm_up()

    def objects_in(picture: str) -> tuple[str, list[Detection]] | InputError:
        try:
            result = find_objects(
                model, pixels := open_picture(picture), depth_m, intrinsics, settings, names, weak
            )
        except InputError as error:
            return error
        if depth and result.no_pose:
            log.warning("no positions: %s", result.no_pose.message)
        objects = sorted(result.detections, key=lambda found: (not found.category, -found.confidence))
        if output:
            write_picture(output, draw(pixels.image(), None, objects))
        return result.attention, objects

    failures, each = 0, parallel_map if len(pictures) > 1 else map
    for picture, answer in zip(pictures, each(objects_in, pictures), strict=True):
        if isinstance(answer, InputError):
            if len(pictures) == 1:
                raise answer
            failures += 1
            log.warning("%s", answer)
            if as_json:
                print_json({"image": picture, "objects": [], "error": str(answer)})
        elif as_json:
            print_json(
                {"image": picture, "attention": answer[0], "objects": [d.as_json() for d in answer[1]]}
            )
        else:
            prefix = f"{click.format_filename(picture)}: " * (len(pictures) > 1)
            click.echo("\n".join(prefix + line for line in [*map(_in_words, answer[1])] or ["no objects"]))
    if failures:
        raise InputError(f"{failures} of {len(pictures)} pictures could not be read")
