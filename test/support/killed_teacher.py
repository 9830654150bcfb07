"""Kill forks of a warm process while they teach MODEL, and print which model each leaves: old or new.

Half of the moments are drawn from the whole job and half from its saving alone, which is short.
"""

import os
import random
import signal
import sys
import time

from support.taught import triangles

import lkcat
from lkcat.teaching.store import ModelStore


def teach(path, learned=None):
    ModelStore(path).change("teach", lambda model: learned or model.teach("triangle", triangles(1)))


def fork(path, learned):
    if not (child := os.fork()):
        teach(path, learned)
        os._exit(0)
    return child


def main(path, kills):
    old, probe, rng = lkcat.load(path), triangles(1)[0], random.Random(0)
    new = old.teach("triangle", [probe])
    states = {"old": old.classify(probe), "new": new.classify(probe)}
    durations = {}
    for learned in (None, new):
        began = time.monotonic()
        assert os.waitpid(fork(path, learned), 0)[1] == 0
        durations[learned] = time.monotonic() - began
        ModelStore(path).move("undo")
    for number in range(kills):
        learned = new if number % 2 else None
        child = fork(path, learned)
        time.sleep(rng.uniform(0, 1.2 * durations[learned]))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        store = ModelStore(path)
        (state,) = (name for name, answer in states.items() if answer == store.model.classify(probe))
        print(state, flush=True)
        assert store.snapshot.undo == ("teach" if state == "new" else "")
        if state == "new":
            store.move("undo")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
