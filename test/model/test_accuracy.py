"""Floors on real photos, a little under what is measured. The protocols are those of docs/results.md."""

import lkcat
from lkcat.compute.threads import parallel_map
from lkcat.pictures.files import open_picture
from lkcat.pictures.folders import labelled_pictures


def outcomes(model, pictures):
    """How many pictures get the right best category, how many are also accepted, and how many wrongly."""
    jobs = [(name, path) for name, paths in pictures.items() for path in paths]
    answers = list(parallel_map(lambda job: (job[0], model.classify(open_picture(job[1]))), jobs))
    return (
        sum(answer.best == name for name, answer in answers),
        sum(answer.category == name for name, answer in answers),
        sum(answer.category not in (name, None) for name, answer in answers),
    )


def test_fast_names_other_objects_of_the_same_room(data):
    folders = labelled_pictures(data / "office-webcam").items()
    model = lkcat.train({name: paths[: int(0.6 * len(paths))] for name, paths in folders})
    right, accepted, wrong = outcomes(
        model, {name: paths[int(0.6 * len(paths)) :] for name, paths in folders}
    )
    assert right >= 238 and accepted >= 95 and wrong <= 4  # Of 329. Measured: 249, 105 and 0.


def test_office_names_office_photos_and_refuses_other_things(data, weights):
    office, folders = lkcat.load("office"), labelled_pictures(data / "office-webcam")
    known = {name: paths[::2] for name, paths in folders.items() if name in office.categories}
    others = {name: paths[::4] for name, paths in folders.items() if name not in known}
    right, accepted, wrong = outcomes(office, known)
    assert right >= 165 and accepted >= 126 and wrong <= 2  # Of 180. Measured: 169, 132 and 0.
    assert outcomes(office, others)[2] <= 7  # Of 115. Measured: 4.
