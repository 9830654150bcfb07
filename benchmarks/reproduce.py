"""Rerun the experiments of both papers, draw their plots and print their tables.

python benchmarks/reproduce.py DATA --page docs/reproduction.md --images docs/images
"""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

import click
from reproduction import causes, cogvis, fast, panels, planes, real_world, variants
from reproduction.lab import Lab

from lkcat.compute.threads import cap_threads

EXPERIMENTS = {
    "objects": cogvis.objects,
    "scale": cogvis.scale,
    "occlusion": cogvis.occlusion,
    "tone": partial(cogvis.occlusion, name="tone", tone=0.5),
    "fast": fast.fast,
    "clutter": real_world.clutter,
    "matching": planes.matching,
    "office": real_world.office,
    "panels": panels.panels,
    "causes": causes.causes,
    "variants": variants.variants,
    "discriminant": variants.discriminant,
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(EXPERIMENTS)), help="Run just this experiment.")
@click.option(
    "--cache", type=Path, default="build/reproduction", help="Finished steps; empty it to start anew."
)
@click.option("--images", type=Path, default="build/reproduction", help="Where the plots go.")
@click.option("--page", type=click.Path(exists=True, path_type=Path), help="A page whose tables to replace.")
def main(data: Path, only: tuple[str, ...], cache: Path, images: Path, page: Path | None) -> None:
    cap_threads()
    for folder in (cache, images):
        folder.mkdir(parents=True, exist_ok=True)
    lab = Lab(data, cache, images)
    for name in only or EXPERIMENTS:
        before, text = lab.seconds, EXPERIMENTS[name](lab)
        print(f"## {name} ({lab.seconds - before:.0f} s)\n\n{text}\n", flush=True)
        if page:
            marked = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
            page.write_text(
                re.sub(marked, rf"\1\n{text}\n\n\2", page.read_text("utf-8"), flags=re.DOTALL), "utf-8"
            )
    print(f"processor time of all steps: {lab.seconds / 60:.1f} minutes (target: 30 minutes on two cores)")


if __name__ == "__main__":
    main()
