import base64
import re
import shutil
from dataclasses import replace
from unittest.mock import Mock
from xml.etree import ElementTree

import cv2
import pytest
import yaml
from support import bag_scenes as scenes
from support.bag_files import contents, only_file, ros2
from support.bag_scenes import CUP, desk_bag, parade, run

from lkcat.pictures.files import decode_picture
from lkcat.scene.pipeline import Pipeline
from lkcat.sources.recording import record
from lkcat.workflows.replay.run import Replay


@pytest.fixture
def check(tmp_path):
    def replay(text, bag=None, *options):
        (tmp_path / "expect.yaml").write_text(text, "utf-8")
        return run(
            "replay", scenes.model_file(), bag or parade(), "--expect", tmp_path / "expect.yaml", *options
        )

    return replay


@pytest.mark.parametrize(
    ("span", "passes"),
    [
        ("to: 0.9, see: Cups", True),
        ("to: 1.0, see: cup", True),
        ("to: 1.1, see: cup", False),
        ("to: 1.0, see: cup, share: 100%", False),
        ("see: cup, share: 33%", True),
        ("see: cup, share: 34%", False),
        ("to: 1.9, see: a cup or a bottle", True),
        ("to: 1.9, see: [cup, bottle]", False),
        ("from: 1, not_see: [cup, box]", True),
        ("from: 0.9, not_see: cup", False),
        ("from: 2, see: nothing", True),
        ("from: 1, see: nothing", False),
        ("from: 2, not_see: anything", True),
        ("from: 5, to: 6, not_see: cup", False),
    ],
)
def test_spans_pass_and_fail(check, span, passes):
    output, failure = check(f"spans: [{{{span}, where: centre}}]")
    assert (not failure) == passes == ("FAIL" not in output)


@pytest.mark.parametrize(
    ("fetch", "passes"),
    [
        ("query: a bottle", True),
        ("query: a bottle, within: 0.8", False),
        ("query: a bottle, at: 1, within: 0.8", True),
        ("query: a cup, at: 1.5, outcome: not_seen", True),
        ("query: a cup, outcome: not_seen", False),
        ("query: a cup or a bottle, category: cup", True),
        ("query: a cup or a bottle, category: bottle", False),
        ("query: a giraffe, outcome: unknown_category", True),
        ("query: a cup, frame: eye, within: 0.8, outcome: no_depth", True),
        ("query: a cup, position: [0, 0, 1]", False),
        ("query: a cup, at: 9, outcome: not_seen", False),
    ],
)
def test_goals_pass_and_fail(check, fetch, passes):
    output, failure = check(f"settings: {{attention: centre}}\nfetch: [{{{fetch}}}]")
    assert (not failure) == passes == ("FAIL" not in output)


def test_positions_objects_and_overlapping_goals(check):
    x, y, z = CUP.centre
    output, failure = check(
        f"""
        spans: [{{from: 0.2, see: [cup, bottle]}}]
        fetch:
        - {{name: right, query: a cup, frame: map, position: [{x}, {y}, {z}], tolerance: 3 cm}}
        - {{name: wrong, query: a cup, frame: map, position: [{x + 0.1}, {y}, {z}]}}
        - {{name: other, query: a bottle, at: 0.05}}
        """,
        desk_bag(),
    )
    assert failure == "1 of 5 expectations failed"
    assert re.search(r"FAIL  wrong: .* cm from the expected position", output)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nspans: [{not_see: botle}]", r"line 2: .*bottle"),
        ("fetch: [{query: a botle, outcome: not_seen}]", "line 1: .*bottle"),
        ("settings: {target_fram: map}\nfetch: cup", r"expect\.yaml: there is no setting"),
        ("topic: /other\nfetch: cup", "its image topics are"),
    ],
)
def test_a_misspelt_name_is_an_error_and_never_a_pass(check, text, message):
    assert re.search(message, check(text)[1])


def test_a_span_that_a_damaged_bag_does_not_reach_fails(check, tmp_path):
    (tmp_path / "cut.mcap").write_bytes(only_file(parade()).read_bytes()[:500_000])
    output, failure = check("spans: {to: 2.5, not_see: box, where: centre}", tmp_path / "cut.mcap")
    assert failure and "breaks off" in output


def failures(check, text, *arguments):
    return [line for line in check(text, *arguments)[0].splitlines() if "FAIL" in line]


def cups(path, change=lambda frames: frames, count=30):
    return record(path, change(scenes.frames((scenes.sure_views("cup") * 3)[:count])))


def test_a_colour_is_examined_in_the_centre_too(check, tmp_path):
    bag = record(tmp_path / "run", scenes.frames(scenes.sure_views("cup")[:1] * 5))
    colour = (
        Pipeline(scenes.model())
        .process(scenes.frames(scenes.sure_views("cup"))[0], objects=False)
        .centre.colours[0]
    )
    assert not failures(check, f"spans: {{see: {colour} cup, where: centre}}", bag)
    assert failures(check, f"spans: {{not_see: {colour} cup, where: centre}}", bag)
    other = "blue" if colour != "blue" else "red"
    assert not failures(
        check, f"fetch: {{query: cup, category: {colour} cup}}\nsettings: {{attention: centre}}", bag
    )
    assert failures(
        check, f"fetch: {{query: cup, category: {other} cup}}\nsettings: {{attention: centre}}", bag
    )


@pytest.mark.parametrize(
    "text", ["spans: {not_see: red cup, where: centre}", "fetch: {query: red cup, outcome: not_seen}"]
)
def test_a_grey_camera_cannot_rule_out_a_colour(check, tmp_path, text):
    grey = [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in scenes.sure_views("cup")]
    (failure,) = failures(check, text, record(tmp_path / "run", scenes.frames(grey)))
    assert "no colour" in failure


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("spans: {to: 10, not_see: box, where: centre}", [], "from 2.90 s to 10.00 s"),
        ("spans: {from: 2, to: 10, see: nothing, where: centre}", [], "from 2.90 s to 10.00 s"),
        ("spans: {to: 0.9, see: cup, where: centre}", ["--to", 0.3], "from 0.30 s to 0.90 s"),
        ("spans: {not_see: cup, where: centre}", ["--from", 1], "from 0.00 s to 1.00 s"),
        ("spans: {not_see: bottle, where: centre}", ["--to", 0.9], "from 0.90 s to 2.90 s"),
        ("spans: {not_see: box}", ["--set", "attention=centre"], "not looked for"),
        ("spans: {not_see: box}", ["--set", "attention=depth"], "not looked for"),
        ("spans: {from: 2, see: nothing}", ["--set", "attention=boxes"], "not looked for"),
        ("fetch: {query: box, outcome: not_seen}", ["--set", "attention=boxes"], "not looked for"),
        ("fetch: {query: cup, at: 2, within: 5, outcome: not_seen}", [], "from 2.90 s to 7.00 s"),
        ("fetch: {query: cup, within: 0.15, outcome: not_seen}", [], "it takes 3 frames"),
        ("fetch: {query: cup, within: 2.5, outcome: not_seen}", ["--from", 2], "from 0.00 s to 2.00 s"),
        ("fetch: {query: cup, at: 9, outcome: no_camera}", [], "were replayed"),
        ("fetch: {query: cup, within: 0.5, outcome: no_camera}", ["--from", 1], "were replayed"),
    ],
)
def test_what_was_not_examined_does_not_pass(check, text, options, cause):
    (failure,) = failures(check, text, None, *options)
    assert cause in failure


@pytest.mark.parametrize(
    "change",
    [
        lambda frames: frames[:10] + frames[20:],
        lambda frames: (
            frames[:10] + [replace(f, pixels=frames[9].pixels) for f in frames[10:20]] + frames[20:]
        ),
    ],
    ids=["silent", "frozen"],
)
def test_a_time_without_new_frames_does_not_pass(check, tmp_path, change):
    entries = contents(cups(tmp_path / "whole", change))
    for _, _, message in entries[10:20] if len(entries) == 30 else ():
        message.header = entries[9][2].header
    bag = ros2(tmp_path / "run", entries)
    text = """
        settings: {attention: centre}
        spans: [{not_see: box, where: centre}, {see: cup}, {see: cup, share: 60%}, {to: 0.9, see: cup}]
        fetch: {query: box, within: 2.8, outcome: not_seen}
        """
    assert ["from 0.90 s to 2.00 s" in line for line in failures(check, text, bag)] == [True] * 3
    run("draft", scenes.model_file(), bag, "-o", tmp_path / "drafted.yaml")
    assert not failures(check, (tmp_path / "drafted.yaml").read_text(), bag)


def test_a_malformed_frame_is_not_one_without_a_box(check, tmp_path):
    entries = contents(cups(tmp_path / "whole", count=10))
    entries[4][2].step = 7
    (failure,) = failures(check, "spans: {not_see: box, where: centre}", ros2(tmp_path / "run", entries))
    assert "0.40 s: the frame is malformed" in failure


@pytest.mark.parametrize("name", ["cup", "bottle"])
def test_an_object_that_waits_for_its_turn_is_not_absent(check, name):
    assert failures(check, f"spans: {{to: 0.01, not_see: {name}}}", desk_bag(), "--set", "classifications=1")


@pytest.mark.parametrize(
    "text", ["spans: {not_see: box, where: centre}", "fetch: {query: box, outcome: not_seen}"]
)
def test_the_end_of_a_damaged_bag_is_not_its_end(check, tmp_path, text):
    (tmp_path / "cut.mcap").write_bytes(only_file(parade()).read_bytes()[:500_000])
    assert "breaks off" in failures(check, text, tmp_path / "cut.mcap")[0]


@pytest.mark.parametrize("fault", ["a typing error", "no model", "Ctrl-C"])
def test_a_run_that_fails_leaves_no_green_report(check, tmp_path, monkeypatch, fault):
    text, files = (
        "spans: {to: 0.9, see: cup, where: centre}",
        ["--junit", tmp_path / "j.xml", "--report", tmp_path / "r.html"],
    )
    assert not check(text, None, *files)[1]
    assert "1 of 1</b>bags passed" in (tmp_path / "r.html").read_text()
    if fault == "no model":
        monkeypatch.setattr(scenes, "model_file", lambda: tmp_path / "lost.lkcat")
    if fault == "Ctrl-C":
        monkeypatch.setattr(Replay, "results", Mock(side_effect=SystemExit(0)))
    check(text.replace("see", "sea") if fault == "a typing error" else text, None, *files)
    assert ElementTree.parse(tmp_path / "j.xml").getroot().get("errors") == "1"
    assert "0 of 1</b>bags passed" in (tmp_path / "r.html").read_text()


def test_a_report_tells_what_was_neither_checked_nor_looked_for(tmp_path):
    run(
        "replay",
        scenes.model_file(),
        parade(),
        "--to",
        2,
        "--report",
        tmp_path / "r.html",
        "--junit",
        tmp_path / "j.xml",
    )
    page = (tmp_path / "r.html").read_text()
    assert (
        "passed" not in re.sub("<style>.*?</style>", "", page, flags=re.S) and "had nothing to check" in page
    )
    assert "0.00 to 2.00 s: only the centre crop" in page and "2.00 to 2.90 s: no frame was examined" in page
    assert ElementTree.parse(tmp_path / "j.xml").getroot().get("skipped") == "1"


def test_junit_and_the_report_show_the_failures_and_keep_text_as_text(check, tmp_path):
    text = 'spans: [{to: 0.9, see: cup, where: centre}, {name: "<script>\\a&", see: cup}]\nfetch: a box'
    _, failure = check(text, None, "--junit", tmp_path / "out/junit.xml", "--report", tmp_path / "out/r.html")
    assert failure == "2 of 3 expectations failed"
    root = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["3", "2", "0"]
    failed = root.findall(".//testcase[failure]")
    assert failed[0].get("name").startswith("<script>") and "first miss is at 1." in failed[0][0].get(
        "message"
    )
    page = (tmp_path / "out/r.html").read_text("utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert page.count('<i class="failed"') == 2 and 'title="0.00 to' in page
    pictures = [base64.b64decode(code) for code in re.findall(r'src="data:image/jpeg;base64,([^"]+)', page)]
    assert 4 <= len(pictures) <= 7 and decode_picture(pictures[0]).width == 160


def test_a_bag_that_cannot_be_read_is_an_error_in_junit(check, tmp_path):
    assert "there is no bag" in check("fetch: cup", tmp_path / "lost", "--junit", tmp_path / "junit.xml")[1]
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("errors") == "1"


def test_a_draft_passes_on_its_own_bag_and_fails_on_another(tmp_path):
    file = tmp_path / "desk.yaml"
    options = ["--fetch", "a cup", "--fetch", "a box", "--set", "target_frame=map", "-o", file]
    assert not run("draft", scenes.model_file(), desk_bag(), *options)[1]
    drafted = yaml.safe_load(file.read_text())
    assert {"cup", "bottle"} <= {name for span in drafted["spans"] for name in span.get("see", [])}
    assert drafted["fetch"][0]["position"] == pytest.approx(CUP.centre, abs=0.03)
    assert not run("replay", scenes.model_file(), desk_bag(), "--expect", file)[1]
    assert "already exists" in run("draft", scenes.model_file(), desk_bag(), *options)[1]

    shutil.copytree(parade(), tmp_path / "desk")
    (tmp_path / "desk.yaml").write_text(yaml.safe_dump({"spans": drafted["spans"]}))
    assert (
        "expectations failed"
        in run("replay", scenes.model_file(), tmp_path / "desk", "--expect", tmp_path)[1]
    )
