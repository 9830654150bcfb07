import math
import os
import pickle
import random
from dataclasses import FrozenInstanceError, replace

import pytest
from support.mutation import mutated

from lkcat.errors import InputError
from lkcat.scene.fetch_outcome import ErrorCode
from lkcat.workflows.replay.expectations import Fetch, Span, parse_expectations, read_expectations

SAMPLE = """\
topic: /camera/image
settings: {scene: {target_frame: map}, frames: 2}
spans:
  - from: 0.5
    to: 90
    see: [cup, Küche]
    share: 0.8
  - not_see: no
    where: centre
fetch:
  - query: a cup
    at: 1
    within: 2.5
    position: [0.1, -0.2, 0.75]
    tolerance: 0.03
    frame: map
  - query: a bowl
    outcome: not_seen
"""
MERGES = ", ".join(f"&a{n + 1} " + "{<<: " * 17 + f"*a{n}" + "}" * 17 for n in range(65))


def read(text):
    found = parse_expectations(text.encode() if isinstance(text, str) else text, "test.yaml")
    entries = [replace(entry, line=0) for entry in found.spans + found.fetch]
    return entries, found.topics.image, found.settings


def test_the_sample_is_read():
    assert read(SAMPLE) == (
        [
            Span(0.5, 90, ("cup", "Küche"), share=0.8),
            Span(0, math.inf, not_see=("no",), centre=True),
            Fetch("a cup", 1, 2.5, position=(0.1, -0.2, 0.75), tolerance=0.03, frame="map"),
            Fetch("a bowl", outcome=ErrorCode.NOT_SEEN),
        ],
        "/camera/image",
        {"scene.target_frame": "map", "frames": "2"},
    )


@pytest.mark.parametrize(
    ("plain", "typed"),
    [
        ("\n", "\r\n"),
        ("\n", "  # why\n\n"),
        ("topic:", "\ufeff---\nTopic :"),
        ("  ", "\t"),
        (": ", ":\u00a0"),
        ("from: 0.5", "Start: 500 ms"),
        ("from: 0.5", 'from: "0,5 s"'),
        ("to: 90", "END: 1:30"),
        ("to: 90", "until: 0:01:30.0"),
        ("to: 90", "to: 1.5 min"),
        ("to: 90", "to: 090"),
        ("[cup, Küche]", "cup, Küche"),
        ("[cup, Küche]", "\n    - cup\n    - 'Küche'"),
        ("share: 0.8", "share: 80 %"),
        ("not_see: no", "Not-Seen: [no]"),
        ("where: centre", "where: Center\n    to: end\n    see:"),
        ("within: 2.5", "deadline: 2.5s"),
        ("[0.1, -0.2, 0.75]", "{z: 0.75, x: 10 cm, y: -.2}"),
        ("[0.1, -0.2, 0.75]", "(0.1, \u22120.2, 7.5e-1)"),
        ("[0.1, -0.2, 0.75]", "0,1; -0,2; 0,75"),
        ("[0.1, -0.2, 0.75]", "0.1 m -0.2 m 0.75 m"),
        ("tolerance: 0.03", "tolerance: 3cm"),
        ("outcome: not_seen", "outcome: Not Found"),
        ("outcome: not_seen", "found: false"),
        ("outcome: not_seen", "<<: {outcome: not_seen, query: other}"),
        ("outcome: not_seen", "<<: [{<<: {result: not_seen}}, {outcome: found}]"),
        ("topic:", "description: " + "[" * 19 + "]" * 19 + "\ntopic:"),
    ],
)
def test_ordinary_variations_mean_the_same(plain, typed):
    assert plain in SAMPLE
    assert read(SAMPLE.replace(plain, typed)) == read(SAMPLE)


def test_what_is_read_is_immutable_and_can_be_sent_to_a_worker():
    found = parse_expectations(SAMPLE.encode(), "test.yaml")
    assert pickle.loads(pickle.dumps(found)) == found
    assert sorted(entry.line for entry in {*found.spans, *found.fetch}) == [4, 8, 11, 17]
    with pytest.raises(FrozenInstanceError):
        found.fetch[0].at = 2


def test_a_single_entry_needs_no_list_and_utf16_is_read():
    assert read("spans: {see: cup}\nfetch: a cup".encode("utf-16"))[0] == [Span(see=("cup",)), Fetch("a cup")]


@pytest.mark.parametrize(
    ("plain", "typed", "message"),
    [
        ("share:", "shaer:", "line 7: unknown key 'shaer'; did you mean 'share'"),
        ("spans:", "spnas:", "line 3: unknown key 'spnas'; did you mean 'spans'"),
        ("  - query: a bowl", "    query: a bowl", "line 17: 'query' is given twice"),
        ("to: 90", "to: 90\n    end: 80", "line 6: 'to' is given twice"),
        ("to: 90", "to: 0.2", "line 4: the span ends at 0.2 s"),
        ("to: 90", "to: 1,500", "line 5: the comma in '1,500'"),
        ("to: 90", "to: soon", "line 5: cannot read 'soon'"),
        ("to: 90", "to: 1e999", "line 5: cannot read"),
        ("to: 90", "to: 1700000000.5", "count seconds from its start"),
        ("share: 0.8", "share: 80", "like 90%"),
        ("not_see: no", "name: x", "line 8: a span needs"),
        ("0.1, -0.2, 0.75", "0,1, -0,2, 0,75", "not 6 numbers"),
        ("not_seen", "maybe", "not one of found, "),
        ("within: 2.5", "within: 0", "`within` over 0"),
        ("at: 1", "outcome: no_depth", "only the outcome `found`"),
        ("    at: 1", " at: 1", "line 12: not YAML"),
        ("fetch:", "---\nfetch:", "second document"),
        (SAMPLE, "# nothing yet", "expects nothing"),
        (SAMPLE, "[" * 5000, "nested too deeply"),
        (SAMPLE, "#" * 300_000, "over the limit"),
        (SAMPLE, "spans: [&a {see: [" + "a," * 900 + "]}" + ",*a" * 900 + "]", "over the limit"),
        (SAMPLE, "spans: &a [*a]", "expected `key: value`"),
        ("topic:", "description: " + "[" * 20 + "]" * 20 + "\ntopic:", "line 1: .* limit is 20 levels"),
        (SAMPLE, "\n".join(" " * n + "a:" for n in range(600)), "line 21: nested too deeply"),
        (SAMPLE, f"description: [&a0 {{}}, {MERGES}]\nfetch: *a65", "nested too deeply"),
        (SAMPLE, "fetch: &a {<<: *a}", "line 1: .* not an alias of the entry itself"),
        (SAMPLE, "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50)).replace("*a0", "x"), "100,000"),
        (SAMPLE, "fetch: [" + "cup," * 1001 + "]", "line 1: .* 1,000 entries"),
        (SAMPLE, "spans: [&a {see: '" + "a," * 200 + "'}" + ",*a" * 50 + "]", "10,000 categories"),
        ("a bowl", "a" * 501, "line 17: .* 500 characters"),
        ("query: a bowl", "name: a bowl", "line 17: `query` is missing"),
        ("at: 1", "at: end", "`at` must be a time before the end"),
        ("at: 1", "line: 1", "line 12: unknown key 'line'"),
        ("within: 2.5", "within: 61 min", "`within` at most 3,600"),
        ("position: [0.1, -0.2, 0.75]", "name: x", "line 15: a tolerance .* needs a `position`"),
        ("-0.2, 0.75]", "\n      far, 0.75]", "line 15: cannot read 'far'"),
        ("frames: 2", "scene.target_frame: odom", "line 2: 'scene.target_frame' is given twice"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named_with_their_line(plain, typed, message):
    with pytest.raises(InputError, match=message):
        read(SAMPLE.replace(plain, typed))


def test_a_missing_file_and_another_encoding(tmp_path):
    with pytest.raises(InputError, match=r"lost\.yaml: No such file"):
        read_expectations(tmp_path / "lost.yaml")
    with pytest.raises(InputError, match="UTF-8"):
        read(SAMPLE.encode("cp1252"))


def test_a_mutated_file_is_read_or_refused_in_one_line():
    words = [
        word.encode()
        for word in [*"[]{}:,&*!|>'\"%#-?\n\t", "&a ", "*a", "<<: ", "nan", "\\U9", "²", "9" * 30]
    ]
    rng, rounds, accepted = random.Random(5), int(os.environ.get("LKCAT_FUZZ", "500")), 0
    for _ in range(rounds):
        try:
            assert read(mutated(rng, SAMPLE.encode(), words))[0]
            accepted += 1
        except InputError as error:
            assert str(error).startswith("test.yaml") and "\n" not in str(error)
    assert rounds / 50 < accepted < rounds / 2
