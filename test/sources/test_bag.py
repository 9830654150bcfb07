import random
import shutil
import sqlite3
import struct
import tempfile
from contextlib import closing, suppress

import numpy as np
import pytest
from support import bag_files
from support.bag_files import KINDS, contents, only_file
from support.mutation import mutated

from lkcat.errors import InputError
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.sensors.frame import Depth, Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources.bag import Bag, bag_name
from lkcat.sources.playback import Playback
from lkcat.sources.recording import IMAGE_TOPIC, record
from lkcat.sources.topics import choose_topics

FRAMES = 24
PICTURES = np.random.default_rng(0).integers(0, 256, (FRAMES, 48, 64, 3), np.uint8)
STAMPS = [(1000 + index) * SECOND + 123 for index in range(FRAMES)]
STATIC = Transform(STAMPS[0], "base", "eye", (0, 0, 1), (0, 0, 0, 1), True)
CAMERA = Camera(64, 48, 50, 51, 32, 24, "eye")


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    messages = [STATIC, CAMERA]
    for index, (stamp, picture) in enumerate(zip(STAMPS, PICTURES, strict=True)):
        messages += [
            Transform(stamp, "map", "base", (index, 0, 0), (0, 0, 0, 1)),
            Depth(stamp, "eye", np.full((6, 8), 1 + index / 8, np.float32)),
            Frame(stamp, "eye", ArrayPixels(picture)),
        ]
    return contents(record(tmp_path_factory.mktemp("bags") / "plain", messages))


def play(path, **span):
    with Bag(path) as bag:
        playback = Playback(bag, choose_topics(bag), **span)
        events = list(playback)
        playback.finish(sum(isinstance(event, Frame) for event in events))
        return events, bag.damage


def intact_frames(events):
    """The numbers of the frames among events, each of which must be exactly as it was recorded."""
    frames = [event for event in events if isinstance(event, Frame)]
    numbers = [STAMPS.index(frame.stamp) for frame in frames]
    np.testing.assert_array_equal([frame.pixels.image() for frame in frames], PICTURES[numbers])
    return numbers


def snapshot(folder):
    return {file: (file.stat().st_mtime_ns, file.stat().st_size) for file in folder.rglob("*")}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_gives_the_same_and_is_left_untouched(kind, entries, tmp_path, monkeypatch):
    path = KINDS[kind](tmp_path / "run", entries)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    before = snapshot(tmp_path)
    events, damage = play(path)
    assert intact_frames(events) == list(range(FRAMES))
    assert [e.metres[0, 0] for e in events if isinstance(e, Depth)] == pytest.approx(
        1 + np.arange(FRAMES) / 8
    )
    assert [e.translation[0] for e in events if isinstance(e, Transform)] == [0, *range(FRAMES)]
    assert STATIC in events and CAMERA in events
    assert bool(damage) == (kind == "split")
    assert snapshot(tmp_path) | {tmp_path / "scratch": 0} == before | {tmp_path / "scratch": 0}
    assert bag_name(path) == "run"


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1"])
def test_a_path_may_hold_any_letters(kind, entries, tmp_path):
    KINDS[kind](tmp_path / "run", entries)
    (odd := tmp_path / "Küche #2 ?50%").mkdir()
    moved = shutil.move(next(tmp_path.glob("run*")), odd)
    assert len(intact_frames(play(moved)[0])) == FRAMES


def test_static_transforms_from_before_the_start_are_kept(entries, tmp_path):
    events, _ = play(bag_files.split(tmp_path / "run", entries), start=19.5, end=21.5)
    assert intact_frames(events) == [20, 21]
    assert events[0] == STATIC


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("metadata", [None, "", "{[", "no storage"])
def test_the_storage_is_recognised_without_metadata(storage, metadata, entries, tmp_path, caplog):
    file = bag_files.ros2(tmp_path / "run", entries, storage) / "metadata.yaml"
    if metadata is None:
        file.unlink()
    elif metadata == "no storage":
        file.write_text(
            file.read_text().replace(f"storage_identifier: {storage.lower()}", "storage_identifier: ''")
        )
    else:
        file.write_text(metadata)
    assert len(intact_frames(play(file.parent)[0])) == FRAMES
    assert "is damaged (metadata.yaml" in caplog.text and f"got {FRAMES} frames" in caplog.text


@pytest.mark.parametrize(
    "kind",
    [
        "mcap",
        "sqlite3",
        "bare mcap",
        "zstd chunks",
        "lz4 chunks",
        "no chunks",
        "ros1",
        "ros1 bz2",
        "ros1 lz4",
    ],
)
@pytest.mark.parametrize("share", [0.5, 0.83])
def test_a_file_that_is_cut_off_gives_its_intact_frames(kind, share, entries, tmp_path, caplog):
    path = KINDS[kind](tmp_path / "run", entries)
    file = only_file(path) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    numbers = intact_frames(play(path)[0])
    assert numbers == list(range(len(numbers)))
    assert share * FRAMES - 5 <= len(numbers) < FRAMES
    assert "is damaged" in caplog.text and f"got {len(numbers)} frames" in caplog.text


def test_a_damaged_chunk_costs_only_its_own_frames(entries, tmp_path):
    file = bag_files.bare_mcap(tmp_path / "run", entries, "ZSTD")
    data = bytearray(file.read_bytes())
    data[data.index(b"\x28\xb5\x2f\xfd", len(data) // 2)] = 0
    file.write_bytes(data)
    events, damage = play(file)
    numbers = intact_frames(events)
    assert numbers == sorted(set(numbers)) and numbers[-1] == FRAMES - 1
    assert FRAMES - 3 <= len(numbers) < FRAMES and damage


@pytest.mark.parametrize("metadata", [True, False])
@pytest.mark.parametrize(
    ("name", "share"), [("run (copy).mcap", 1), ("Copy of run.mcap", 1), ("run_1.mcap", 0.6)]
)
def test_a_stray_copy_doubles_no_frame(entries, tmp_path, metadata, name, share, caplog):
    data = only_file(path := bag_files.ros2(tmp_path / "run", entries)).read_bytes()
    (path / name).write_bytes(data[: int(share * len(data))])
    if not metadata:
        (path / "metadata.yaml").unlink()
    events, damage = play(path)
    assert (intact_frames(events), len(damage)) == (list(range(FRAMES)), not metadata)
    assert f"ignoring {path / name}" in caplog.text


def test_messages_from_before_a_simulators_first_clock_are_at_the_start(entries, tmp_path):
    moved = [
        (topic, 0 if n < 4 else time - entries[0][1] + 40 * SECOND, m)
        for n, (topic, time, m) in enumerate(entries)
    ]
    events, _ = play(bag_files.ros2(tmp_path / "run", moved))
    assert [e.arrived for e in events if isinstance(e, Frame)] == pytest.approx(range(FRAMES), abs=1e-3)


def test_metadata_that_is_nested_without_end_is_only_unreadable(entries, tmp_path):
    (bag_files.ros2(tmp_path / "run", entries) / "metadata.yaml").write_text("[" * 5000)
    assert play(tmp_path / "run")[1] == ["metadata.yaml is missing or unreadable"]


def test_a_lost_part_is_named(entries, tmp_path):
    path = bag_files.ros2(tmp_path / "run", entries)
    text = (path / "metadata.yaml").read_text()
    (path / "metadata.yaml").write_text(text.replace("  - run.mcap", "  - run.mcap\n  - run_1.mcap"))
    assert play(path)[1] == ["run_1.mcap is missing"]


def test_messages_in_a_write_ahead_log_are_read_from_a_copy(entries, tmp_path):
    file = only_file(bag_files.ros2(tmp_path / "run", entries, "SQLITE3"))
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "CREATE TABLE kept AS SELECT * FROM messages; DELETE FROM messages; PRAGMA journal_mode = WAL;"
            "INSERT INTO messages SELECT * FROM kept"
        )
        killed = shutil.copytree(file.parent, tmp_path / "killed")
    before = snapshot(killed)
    assert len(intact_frames(play(killed)[0])) == FRAMES
    assert snapshot(killed) == before


@pytest.mark.parametrize("kind", ["bare mcap", "bare db3", "ros1"])
@pytest.mark.parametrize("size", [0, 5, 60])
def test_with_nothing_readable_there_is_a_repair_hint(kind, size, entries, tmp_path):
    file = KINDS[kind](tmp_path / "run", entries)
    file.write_bytes(file.read_bytes()[:size])
    with pytest.raises(InputError, match=r"nothing in .* can be read.*reindex"):
        Bag(file)


def test_what_is_no_bag_says_so(tmp_path):
    with pytest.raises(InputError, match="there is no bag at"):
        Bag(tmp_path / "lost")
    with pytest.raises(InputError, match=r"has no \.mcap"):
        Bag(tmp_path)
    with pytest.raises(InputError, match="holds no messages"):
        Bag(record(tmp_path / "empty", []))


def test_a_record_of_absurd_size_is_refused_before_it_is_read(tmp_path):
    (tmp_path / "run.mcap").write_bytes(b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, 2**40) + bytes(100))
    with pytest.raises(InputError, match="over the limit of 256 MB"):
        Bag(tmp_path / "run.mcap")


@pytest.mark.parametrize("kind", ["bare mcap", "zstd chunks", "bare db3", "ros1"])
def test_a_mutated_bag_is_read_or_refused(kind, entries, tmp_path):
    small = [entry for entry in entries[:12] if entry[0] != IMAGE_TOPIC] + entries[4:5]
    file, rng, read = KINDS[kind](tmp_path / "run", small), random.Random(3), 0
    whole = file.read_bytes()
    for _ in range(25):
        file.write_bytes(mutated(rng, whole))
        with suppress(InputError):
            read += bool(play(file)[0])
    assert 0 < read < 25
