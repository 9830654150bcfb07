"""Let forks of a warm process change, save, undo and redo MODEL all at once, and kill some of them.

Each change adds a category of its own name. A fork writes down what it is about to do, and what it was told.
Afterwards the file must load, and hold each acknowledged change that no undo may have taken back.
"""

import contextlib
import json
import os
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from support.shapes import shape

import lkcat
from lkcat.errors import ModelError, SaveError, StaleError
from lkcat.teaching.store import ModelStore

WRITERS = 4


def added(model, name, rng):
    """Mostly without learning, which is slow, so that many kills meet the saving."""
    return (
        model.teach(name, [shape("triangle", rng.randrange(10**9))])
        if rng.random() < 0.1
        else model.with_prompt(name, name)
    )


def act(path, name, rng, tell):
    kind = rng.choice(["change", "change", "save", "undo", "redo"])
    if kind == "change":
        ModelStore(path).change(name, lambda model: added(model, name, rng))
        tell(kind, name)
    elif kind == "save":
        try:
            added(lkcat.load(path), name, rng).save(path)
            tell(kind, name)
        except SaveError as error:
            assert name in lkcat.load(str(error).rpartition(" as ")[2]).categories
            tell("refused", name)
    else:
        store = ModelStore(path)
        before, step = store.snapshot, getattr(store.snapshot, kind)
        # A change adds its name at the end, so that is what an undo from this very state removes.
        if kind == "undo" and step:
            tell("undoing", before.model.categories[-1])
        try:
            store.move(kind, before.state)
        except (StaleError, ModelError):
            return kind == "undo" and step and tell("not undoing", before.model.categories[-1])
        (changed,) = set(before.model.categories) ^ set(store.model.categories)
        tell(kind, changed)


def fork(path, journal, name, seed):
    if child := os.fork():
        return child
    status = 1
    try:
        with journal.open("ab", buffering=0) as file:
            for number in range(3):
                act(
                    path,
                    f"{name}.{number}",
                    random.Random(seed + number),
                    lambda *said: file.write(json.dumps(said).encode() + b"\n"),
                )
        status = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(status)


def main(path, seed, rounds):
    rng, journal, killed = random.Random(seed), path.with_name("journal"), 0
    lkcat.load(path).teach("warm", [shape("triangle", 0)])
    journal.touch()
    pace = 0.0
    for number in range(rounds):
        began, victims = time.monotonic(), rng.randrange(WRITERS) if number else 0
        children = [fork(path, journal, f"{number}.{own}", rng.randrange(10**9)) for own in range(WRITERS)]
        for child in children[:victims]:
            time.sleep(rng.uniform(0, pace / WRITERS))
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        statuses = [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]
        assert set(statuses) <= {0, -signal.SIGKILL}
        killed += statuses.count(-signal.SIGKILL)
        pace = pace if victims else time.monotonic() - began
        events = Counter(tuple(json.loads(line)) for line in journal.read_text().splitlines())
        present = set(lkcat.load(path).categories)
        for name in {name for kind, name in events if kind in ("change", "save")} - present:
            made = 1 + events["redo", name]
            assert events["undoing", name] - events["not undoing", name] >= made, f"{name} is lost"
        assert not present & {name for kind, name in events if kind == "refused"}
    print(json.dumps(Counter(kind for kind, _ in events.elements()) + Counter(killed=killed)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
