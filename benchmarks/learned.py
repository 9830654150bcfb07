"""The time of the learned cue and of the preset accurate, against DINOv2-small in float32 at 224 px.

python benchmarks/learned.py
"""

from __future__ import annotations

import numpy as np
import peers

import lkcat
from lkcat.compute.threads import cap_threads
from lkcat.features.learned import LearnedSettings, embedder
from lkcat.pictures.surfaces import trinket


def main() -> None:
    cap_threads(1)
    rng = np.random.default_rng(0)
    crops = [trinket(256, rng) for _ in range(12)]
    model = lkcat.train({"a": crops[:6], "b": crops[6:]}, "accurate")
    peer = peers.fastest_ms(peers.embedder("dinov2s@224"), crops)
    print(f"peer dinov2s@224: {peer:.1f} ms")
    for name, call in {
        "learned cue": embedder(model.settings.learned),
        "learned cue at 224 px": embedder(LearnedSettings(size=224)),
        "accurate, two categories (target 0.5)": model.classify,
    }.items():
        time = peers.fastest_ms(call, crops)
        print(f"{name}: {time:.1f} ms, {time / peer:.2f} of the peer")


if __name__ == "__main__":
    main()
