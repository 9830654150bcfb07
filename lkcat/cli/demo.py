"""`lkcat demo`."""

from __future__ import annotations

from pathlib import Path

import click

from lkcat.cli.options import threads_option
from lkcat.cli.outputs import model_output
from lkcat.errors import LkcatError


@click.command("demo")
@click.argument("query", default="fetch a cup")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="lkcat-demo.png",
    show_default=True,
    help="Where to leave a picture of the answer.",
)
@click.option("--save-model", type=click.Path(dir_okay=False, path_type=Path), help="Keep the model, too.")
@threads_option
def command(query: str, output: Path, save_model: Path | None) -> None:
    """Train on a simulated desk and answer QUERY ("fetch a cup"), without ROS, a camera or a download."""
    from lkcat.pictures.files import write_picture
    from lkcat.views.overlay import draw_result
    from lkcat.workflows import demo

    replacement = model_output(save_model) if save_model else None
    click.echo(demo.NOTICE)
    model = demo.train_demo_model(progress=True)
    click.echo(f"learned {', '.join(model.categories)}")
    if replacement:
        replacement.save(model.write, "train the demo's model")
    goal = demo.fetch_from_desk(model, query)
    outcome, result = goal.outcome.result(), goal.latest
    answer = outcome.matches[0].detection if outcome.matches else None
    if result:
        write_picture(output, draw_result(result, answer.track if answer else None))
    if not (answer and answer.placement):
        raise LkcatError(f"{query}: {outcome.message}")
    x, y, z = answer.placement.centre
    click.echo(f"{query}: {outcome.message}, confidence {answer.prediction.confidence:.0%}")
    click.echo(f"its centre is at ({x:.2f}, {y:.2f}, {z:.2f}) m in {outcome.matches[0].result.pose_frame}")
    click.echo(f"picture: {output.absolute()}")
