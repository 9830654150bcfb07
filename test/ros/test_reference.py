"""docs/ros.md, the configuration and the interface files against the code."""

import ast
import importlib.metadata
import re
import runpy
from pathlib import Path

import pytest
import yaml
from lkcat_ros.action import Fetch, Teach
from packaging.requirements import Requirement
from rclpy.action import get_action_server_names_and_types_by_node

from lkcat.messages.result_types import DEFINITIONS
from lkcat.scene.fetch_outcome import ErrorCode
from lkcat.teaching.goal import TeachCode
from lkcat_ros.packages import requirements
from lkcat_ros.settings import NodeSettings

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/ros.md").read_text()


def rows(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line[:1] == "|"
    ]


def test_the_tables_name_what_the_node_offers(rig):
    node, where = rig.node, ("lkcat", rig.namespace)
    graph = {
        "Subscriptions": node.get_subscriber_names_and_types_by_node,
        "Publications": node.get_publisher_names_and_types_by_node,
        "Services": node.get_service_names_and_types_by_node,
        "Actions": lambda *where: get_action_server_names_and_types_by_node(node, *where),
    }
    standard = re.compile("_action|^(rcl_interfaces|lifecycle_msgs|type_description_interfaces)/")
    for heading, offered in graph.items():
        documented = {
            (f"{rig.namespace}/{name.strip('`/').replace('~', 'lkcat')}", kind.strip("`"))
            for name, kind, *_ in rows(heading)
            if name[0] == "`"
        }

        def actual(offered=offered):
            return {
                (n, kind)
                for n, (kind,) in offered(*where)
                if not (standard.search(n) or standard.search(kind))
            }

        rig.until(lambda actual=actual, documented=documented: len(actual()) == len(documented), timeout=30)
        assert actual() == documented


def test_error_codes_agree_in_library_actions_and_manual():
    table = [row for row in rows("Actions") if row[0].isdigit()]
    for column, (action, codes) in enumerate(((Fetch, ErrorCode), (Teach, TeachCode)), 1):
        expected = {code.name: code.value for code in codes}
        assert {row[column].strip("`"): int(row[0]) for row in table if row[column]} == expected
        assert {name: getattr(action.Result, name) for name in expected} == expected


def test_the_parameter_table_and_file_are_up_to_date():
    for path, text in runpy.run_path(ROOT / "tools/write_reference.py")["files"]().items():
        assert path.read_text() == text, "run: tools/with-ros python tools/write_reference.py"


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.stem)
def test_parameter_files_hold_only_what_the_node_takes(path):
    given = yaml.safe_load(path.read_text())["/**"]["ros__parameters"]
    given.pop("use_sim_time", None)
    assert given.items() <= NodeSettings().override(given).as_dict().items()


def test_launch_arguments_and_executables_are_documented():
    documented = {name for row in rows("Launch files") for name in re.findall(r"`(\w+)`", row[0])}
    source = "".join(path.read_text() for path in ROOT.glob("launch/*.py"))
    assert (
        set(re.findall(r'(?:DeclareLaunchArgument\(\s*|^ +)"(\w+)"(?:,\s+de|: \()', source, re.M))
        == documented
    )
    overrides = ast.parse(re.search(r"OVERRIDES = (\{.*?\n\})", source, re.S)[1]).body[0].value
    assert {entry.elts[0].value for entry in overrides.values} <= {*NodeSettings().as_dict(), "use_sim_time"}
    assert {row[0].strip("`") for row in rows("Executables")[2:]} == {p.name for p in ROOT.glob("scripts/*")}


def test_every_interface_field_has_a_comment():
    for path in (*ROOT.glob("msg/*"), *ROOT.glob("srv/*"), *ROOT.glob("action/*")):
        assert not [line for line in path.read_text().splitlines() if line.strip("-") and "#" not in line]


def test_bags_get_the_category_message_of_the_topic():
    lines = (line.split("#")[0].strip() for line in (ROOT / "msg/Category.msg").read_text().splitlines())
    assert tuple(filter(None, lines)) == DEFINITIONS["lkcat_ros/msg/Category"]


def test_prepare_robot_installs_what_pip_would():
    declared = map(Requirement, importlib.metadata.requires("lkcat"))
    expected = {
        (r.name, r.specifier) for r in declared if not r.marker or r.marker.evaluate({"extra": "learned"})
    }
    found = map(Requirement, requirements((ROOT / "pyproject.toml").read_text()))
    assert {(r.name, r.specifier) for r in found} == expected
