import base64
import re
import shutil
from xml.etree import ElementTree

import pytest
import yaml
from support import bag_scenes as scenes
from support.bag_files import only_file
from support.bag_scenes import CUP, desk_bag, parade, run

from lkcat.pictures.files import decode_picture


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
