"""The peers that lkcat is measured against: a small pretrained network with a linear head.

That is what a user without a GPU would otherwise train on a few photos per category.

    python benchmarks/peers.py time                    # one thread, BGR crop in, embedding out
    python benchmarks/peers.py score TRAIN TEST [-p NAME]  # on the categories that both folders have
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import cv2
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from lkcat.networks.built import start_session
from lkcat.networks.dinov2 import Dinov2
from lkcat.networks.graph import Graph
from lkcat.networks.runtime import Network
from lkcat.networks.weights import DINOV2

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression


class ConvNet(Graph):
    def __init__(self, repository: str, size: int) -> None:
        super().__init__(load_file(hf_hub_download(repository, "model.safetensors")))
        self.input("image", 1, 3, size, size)


def mobilenet_v3_small(size: int) -> bytes:
    g = ConvNet("timm/mobilenetv3_small_100.lamb_in1k", size)

    def excite(x: str, block: str) -> str:
        if f"{block}.se.conv_reduce.weight" not in g.weights:
            return x
        gate = g.op("Relu", g.conv(g.op("GlobalAveragePool", x), f"{block}.se.conv_reduce"))
        return g.op("Mul", x, g.op("HardSigmoid", g.conv(gate, f"{block}.se.conv_expand"), alpha=1 / 6))

    x = g.op("HardSwish", g.conv("image", "conv_stem", "bn1", 2))
    x = g.op("Relu", g.conv(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", 2))
    x = g.conv(excite(x, "blocks.0.0"), "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    for stage, depth, stride in (1, 2, 2), (2, 3, 2), (3, 2, 1), (4, 3, 2):
        activation = "Relu" if stage == 1 else "HardSwish"
        for index in range(depth):
            block = f"blocks.{stage}.{index}"
            y = g.op(activation, g.conv(x, f"{block}.conv_pw", f"{block}.bn1"))
            y = g.op(activation, g.conv(y, f"{block}.conv_dw", f"{block}.bn2", 1 if index else stride))
            y = g.conv(excite(y, block), f"{block}.conv_pwl", f"{block}.bn3")
            x = g.op("Add", x, y) if index else y
    x = g.op("HardSwish", g.conv(x, "blocks.5.0.conv", "blocks.5.0.bn1"))
    return g.serialise(g.op("HardSwish", g.conv(g.op("GlobalAveragePool", x), "conv_head")))


def resnet18(size: int) -> bytes:
    g = ConvNet("timm/resnet18.a1_in1k", size)
    x = g.op("Relu", g.conv("image", "conv1", "bn1", 2))
    x = g.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer in range(1, 5):
        for index in range(2):
            block = f"layer{layer}.{index}"
            stride = 2 if layer > 1 and index == 0 else 1
            y = g.op("Relu", g.conv(x, f"{block}.conv1", f"{block}.bn1", stride))
            y = g.conv(y, f"{block}.conv2", f"{block}.bn2")
            if stride == 2:
                x = g.conv(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
            x = g.op("Relu", g.op("Add", x, y))
    return g.serialise(g.op("GlobalAveragePool", x))


def dinov2_small(size: int) -> bytes:
    g = Dinov2(DINOV2.tensors(), size)
    return g.serialise(g.class_token())


PEERS = {
    "mobilenetv3s@128": (mobilenet_v3_small, 128),
    "mobilenetv3s@224": (mobilenet_v3_small, 224),
    "resnet18@224": (resnet18, 224),
    "dinov2s@112": (dinov2_small, 112),
    "dinov2s@224": (dinov2_small, 224),
}


def embedder(name: str) -> Network:
    """The peer as a function, on one thread, from a BGR picture of any shape to its unit embedding."""
    build, size = PEERS[name]
    return Network(start_session(build(size)))


def fit_head(embeddings: np.ndarray, categories: Sequence[str]) -> LogisticRegression:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(C=100, max_iter=1000).fit(embeddings, categories)


def fastest_ms(call: Callable[[Any], object], crops: Sequence[Any], rounds: int = 5) -> float:
    """Mean time per crop in the best round, which sheds a shared machine's noise."""
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        for crop in crops:
            call(crop)
        seconds.append(time.perf_counter() - start)
    return 1000 * min(seconds) / len(crops)


@click.group(help=__doc__)
def main() -> None:
    cv2.setNumThreads(1)


peer_option = click.option(
    "-p", "--peer", "names", type=click.Choice(list(PEERS)), multiple=True, default=list(PEERS)
)


@main.command("time")
@peer_option
def time_peers(names: Sequence[str]) -> None:
    crops = list(np.random.default_rng(0).integers(0, 256, (30, 256, 256, 3), np.uint8))
    for name in names:
        print(f"{name}: {fastest_ms(embedder(name), crops):.2f} ms")


@main.command()
@click.argument("folders", nargs=2, type=click.Path(exists=True, file_okay=False, path_type=Path))
@peer_option
def score(folders: Sequence[Path], names: Sequence[str]) -> None:
    shared = sorted(set.intersection(*({d.name for d in f.iterdir() if d.is_dir()} for f in folders)))

    def embedded(embed: Network, folder: Path) -> tuple[np.ndarray, list[str]]:
        pairs = [
            (path, category) for category in shared for path in sorted((folder / category).rglob("*.jpg"))
        ]
        return np.array([embed(cv2.imread(str(path))) for path, _ in pairs]), [
            category for _, category in pairs
        ]

    for name in names:
        embed = embedder(name)
        train, test = (embedded(embed, folder) for folder in folders)
        print(f"{name}: {fit_head(*train).score(*test):.1%} of {len(test[1])} in {len(shared)} categories")


if __name__ == "__main__":
    main()
