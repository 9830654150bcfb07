"""`lkcat find`."""

from __future__ import annotations

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lkcat.cli.options import json_option, model_argument, open_model, print_json, set_option, threads_option
from lkcat.errors import InputError

if TYPE_CHECKING:
    from lkcat.pictures.pixels import Metres
    from lkcat.scene.geometry.camera import Camera
    from lkcat.scene.result import Detection


def _camera(text: str) -> Camera:
    from lkcat.scene.geometry.camera import Camera

    try:
        fx, fy, cx, cy = map(float, re.split(r"[,\s]+", text.strip("[]() ")))
        if (camera := Camera(0, 0, fx, fy, cx, cy)).calibrated:
            return camera
    except ValueError:
        pass
    raise InputError(f"--camera must be FX,FY,CX,CY in pixels with positive focal lengths, not {text!r}")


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
    words = f"{seen.category} ({seen.confidence:.0%})" if seen.category else "unknown"
    words += ", {2}x{3} px at ({0}, {1})".format(*found.box)
    if found.placement:
        words += ", position ({:.3f}, {:.3f}, {:.3f}) m".format(*found.placement.position)
    return ", ".join([words, *found.colours[:1]])


@click.command("find")
@model_argument
@click.argument("picture")
@click.option("--depth", metavar="PNG", help="16-bit depth in millimetres, aligned to the picture.")
@click.option("--camera", metavar="FX,FY,CX,CY", help="The picture's intrinsics, in pixels.")
@click.option("-o", "--output", metavar="FILE", help="Write the picture with boxes and names.")
@set_option
@json_option
@threads_option
def command(
    model_name: str,
    picture: str,
    depth: str | None,
    camera: str | None,
    output: str | None,
    changes: dict[str, str],
    as_json: bool,
) -> None:
    """List the objects anywhere in a picture; with depth, also where they are."""
    from lkcat.pictures.files import open_picture, write_picture
    from lkcat.scene.pipeline import PipelineSettings, find_objects
    from lkcat.views.overlay import draw

    if depth and not camera:
        raise InputError("--depth needs the intrinsics too: add --camera FX,FY,CX,CY")
    if output and Path(output).resolve() in {
        Path(name).resolve() for name in (picture, depth, model_name) if name
    }:
        raise InputError(f"{output} is an input; choose another name for the output")
    settings, pixels = PipelineSettings().override(changes), open_picture(picture)
    intrinsics = _camera(camera) if camera else None
    depth_m = _depth(depth, settings.depth_unit) if depth else None
    result = find_objects(open_model(model_name), pixels, depth_m, intrinsics, settings)
    if depth and result.no_pose:
        logging.getLogger(__name__).warning("no positions: %s", result.no_pose.message)
    objects = sorted(result.detections, key=lambda d: (not d.prediction.category, -d.prediction.confidence))
    if output:
        write_picture(output, draw(pixels.image(), None, objects))
    if as_json:
        print_json(
            {"image": picture, "attention": result.attention, "objects": [d.as_json() for d in objects]}
        )
    else:
        click.echo("\n".join(map(_in_words, objects)) or "no objects")
