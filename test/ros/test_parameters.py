import re

import pytest
from lkcat_ros.action import Fetch
from rcl_interfaces.srv import DescribeParameters, GetParameters

from lkcat_ros.settings import NodeSettings


def value(rig, name):
    found = rig.call(GetParameters, "get_parameters", names=[name]).values[0]
    return found.double_value or found.integer_value or found.string_value


def test_integers_stand_for_floats_and_changes_take_effect(rig):
    assert rig.set("fetch.timeout", 3000).successful
    assert value(rig, "fetch.timeout") == 3000
    assert rig.set("fetch.timeout", 0.2).successful
    answer = rig.fetch("a cup", timeout=0)
    assert answer.error_code == Fetch.Result.NO_CAMERA
    assert float(re.search(r"came in (\S+) s", answer.message)[1]) < NodeSettings().fetch.timeout


def test_a_wrong_value_is_refused_and_the_old_one_kept(rig):
    cases = [
        ("fetch.timeout", "soon", "3600"),
        ("fetch.timeout", -1.0, "3600"),
        ("fetch.timeout", -1, "3600"),
        ("fetch.frames", 2.5, "whole number"),
        ("fetch.frames", [1, 2], "whole number"),
        ("fetch.frames", None, "whole number"),
        ("reliability", "mostly", "best_effort"),
        ("image_topic", "my camera", "topic name"),
        ("model", "other.lkcat", "load_model"),
    ]
    for name, wrong, allowed in cases:
        before, answer = value(rig, name), rig.set(name, wrong)
        assert (answer.successful, value(rig, name)) == (False, before)
        assert name in answer.reason
        assert allowed in answer.reason


def test_a_parameter_file_with_mistakes_starts_the_node(new_rig):
    mistakes = {"fetch__timeout": 5, "fetch__frames": "many", "target_frame": "map"}
    rig = new_rig.start(ready="did you mean scene.target_frame", autostart=False, **mistakes)
    assert "fetch.frames must be a whole number" in rig.log
    assert (value(rig, "fetch.timeout"), value(rig, "fetch.frames")) == (5.0, NodeSettings().fetch.frames)


def test_a_parameter_file_that_is_not_yaml_is_named_without_a_traceback(new_rig, tmp_path):
    (tmp_path / "tabs.yaml").write_text("/**:\n\tros__parameters: {}\n")
    rig = new_rig.start("--params-file", tmp_path / "tabs.yaml", ready="lkcat: ")
    assert (rig.process.wait(60), "tabs.yaml" in rig.log, "Traceback" in rig.log) == (1, True, False)


def test_every_parameter_has_its_description_and_range(rig):
    specs = {name: spec for name, _, spec in NodeSettings().walk()}
    for described in rig.call(DescribeParameters, "describe_parameters", names=list(specs)).descriptors:
        spec = specs.pop(described.name)
        ranges = [
            (r.from_value, r.to_value) for r in (*described.integer_range, *described.floating_point_range)
        ]
        assert described.description == spec.doc
        assert ranges == (
            [] if isinstance(spec.default, str | bool) else [pytest.approx((spec.low, spec.high))]
        )
    assert not specs
