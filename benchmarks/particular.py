"""Fit the chance that a crop shows a particular object to the weight of its matches.

python benchmarks/particular.py DATA

It prints `GAIN` and `EVEN` for lkcat/kernels/templates.py. ETH-80's cups, the signs and the simulated box of
teaching.py score particular objects, so they are left out.
"""

import sys
from pathlib import Path

import numpy as np
import protocols
from sklearn.linear_model import LogisticRegression

from lkcat.compute.threads import cap_threads, parallel_map
from lkcat.kernels import templates
from lkcat.model.model import Model
from lkcat.model.new_views import new_views
from lkcat.model.particular import SURE, Particular
from lkcat.sources import desk

EMPTY = Model.empty()


def close_ups(thing, count, seed, room):
    return [shot.image for shot in desk.close_ups(thing, count, seed, room=room, lying=0)]


def trials(data):
    """Each has a name, the taught views, other views of that object, and views of its look-alikes."""
    views = protocols.masked_eth80(data)
    for kind in ("car", "cow", "dog", "apple"):
        objects = [
            (views[kind][at : at + 41 : 2], views[kind][at + 1 : at + 41 : 2]) for at in range(0, 205, 41)
        ]
        for at, (shown, unseen) in enumerate(objects):
            yield (
                "ETH-80",
                shown,
                unseen,
                [one for other in objects[:at] + objects[at + 1 :] for one in other[1][::4]],
            )
    for kind in ("box", "cup", "can", "bottle"):
        for seed in range(20, 24):
            thing = desk.make_thing(kind, seed)
            twins = (desk.make_thing(kind, seed, colour=thing.colour, print_seed=600 + at) for at in range(8))
            others = [one for at, twin in enumerate(twins) for one in close_ups(twin, 3, at, 5)]
            yield "another print", close_ups(thing, 20, 1, 5), close_ups(thing, 20, 2, 6), others
        thing, *twins = (desk.make_thing(kind, seed, colour="white", plain=True) for seed in range(60, 65))
        others = [one for twin in twins for one in close_ups(twin, 8, 3, 5)]
        yield "plain", close_ups(thing, 20, 1, 5), [], others


def weights(trial):
    name, shown, unseen, others = trial
    taught = Particular("", new_views(shown, None, None, 0, EMPTY.crop, EMPTY.settings)).templates
    return [
        (name, is_it, templates.match_weight(templates.Keypoints.of(EMPTY.crop(picture)), taught))
        for is_it, pictures in ((True, unseen), (False, others))
        for picture in pictures
    ]


if __name__ == "__main__":
    cap_threads()
    rows = [row for each in parallel_map(weights, trials(Path(sys.argv[1]))) for row in each]
    names, is_it, weight = map(np.array, zip(*rows, strict=True))
    alike = np.where(is_it, 1 / is_it.mean(), 1 / (~is_it).mean())[weight > 0]
    fitted = LogisticRegression(C=100).fit(np.log(weight[weight > 0, None]), is_it[weight > 0], alike)
    gain = fitted.coef_[0, 0]
    print(f"GAIN, EVEN = {gain:.2f}, {np.exp(-fitted.intercept_[0] / gain):.2f}")
    passed = np.array([templates.same_print(one) >= SURE for one in weight])
    for name in dict.fromkeys(names):
        own, others = (passed[(names == name) & side] for side in (is_it, ~is_it))
        print(f"{name}, as it is set: found {own.sum()}/{len(own)}, look-alikes {others.sum()}/{len(others)}")
