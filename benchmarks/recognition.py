"""Accuracy and time of the presets and their peers, and the plot of one against the other.

    python benchmarks/recognition.py DATA WORK --score fast --score mobilenetv3s@224 [--protocol P]
    python benchmarks/recognition.py DATA WORK --time --plot docs/images/presets.png

Scoring leaves its figures and models in WORK. Timing runs those very models, beside the peers.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np
import peers
import protocols

import lkcat
from lkcat.compute.threads import cap_threads
from lkcat.pictures.files import read_picture
from lkcat.pictures.folders import pictures_in
from lkcat.pictures.resize import resize

PROTOCOLS = ("eth80", "same-room", "web-to-office", "catalogue-to-office")
RIVALS = {"fast": "mobilenetv3s@224", "classic": "mobilenetv3s@224", "accurate": "dinov2s@224"}


def score(data: Path, work: Path, method: str, protocol: str) -> None:
    right: list[bool] = []
    for train, test in protocols.splits(data, protocol):
        test = {name: own for name, own in test.items() if name in train}
        if method in RIVALS:
            lkcat.train(train, method).save(path := work / f"{method}.{protocol}.lkcat")
            right += [answer.best == name for name, answer in protocols.answers(lkcat.load(path), test)]
        else:
            embed = peers.embedder(method)
            (known, names), (unseen, truth) = (embedded(embed, pictures) for pictures in (train, test))
            right += (peers.fit_head(known, names).predict(unseen) == truth).tolist()
    low, high = protocols.share(right).interval
    print(f"{method:<17} {protocol:<20} {protocols.show(right)}, 95%: {low:.1%} to {high:.1%}", flush=True)
    (work / f"{method}.{protocol}.json").write_text(json.dumps(np.mean(right)))


def embedded(embed, pictures: protocols.Pictures) -> tuple[np.ndarray, np.ndarray]:
    pairs = [(name, picture) for name, own in pictures.items() for picture in own]
    vectors = [embed(read_picture(one) if isinstance(one, Path) else one) for _, one in pairs]
    return np.array(vectors), np.array([name for name, _ in pairs])


def time_all(data: Path, work: Path) -> dict[str, float]:
    cap_threads(1)
    pictures = [resize(read_picture(path), 256, 256) for path in pictures_in(data / "caltech-other")[::24]]
    times = {name: peers.fastest_ms(peers.embedder(name), pictures) for name in peers.PEERS}
    print("\n".join(f"{name:<38} {time:6.2f} ms" for name, time in times.items()))
    for path in sorted(work.glob("*.lkcat")):
        model = lkcat.load(path)
        time, rival = peers.fastest_ms(model.classify, pictures), RIVALS[model.preset]
        times[path.stem] = time
        print(f"{path.stem:<38} {time:6.2f} ms, {time / times[rival]:.2f} of {rival}")
    return times


def plot(work: Path, times: dict[str, float], output: Path) -> None:
    from matplotlib import pyplot, ticker

    figure, panels = pyplot.subplots(1, 3, figsize=(13, 4), layout="constrained")
    for axes, protocol in zip(panels, PROTOCOLS, strict=False):
        for path in sorted(work.glob(f"*.{protocol}.json")):
            method = path.name.partition(".")[0]
            point = times.get(path.stem) or times[method], 100 * json.loads(path.read_text())
            colour = "tab:blue" if method in RIVALS else "tab:gray"
            axes.plot(*point, "o" if method in RIVALS else "s", color=colour)
            left = method in RIVALS or method == "resnet18@224"
            place = {"textcoords": "offset points", "ha": "right" if left else "left", "va": "center"}
            axes.annotate(
                method,
                point,
                (-6 if left else 6, 7 * (method == "resnet18@224")),
                color=colour,
                size=9,
                **place,
            )
        axes.set(title=protocol, xscale="log", xlim=(0.11, 600), xlabel="ms a picture, one thread")
        axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axes.margins(y=0.12)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("accuracy, %")
    figure.savefig(output, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--score", action="append", default=[], choices=[*RIVALS, *peers.PEERS])
    parser.add_argument("--protocol", action="append", choices=PROTOCOLS)
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    if options.time or options.plot:
        times = time_all(options.data, options.work)
        if options.plot:
            plot(options.work, times, options.plot)
        return
    cap_threads()
    protocols.remember_embeddings()
    for method in options.score:
        for protocol in options.protocol or PROTOCOLS:
            score(options.data, options.work, method, protocol)


if __name__ == "__main__":
    main()
