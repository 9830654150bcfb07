"""Write source packages for vision_msgs and tf2_msgs into a folder, where the ROS in use lacks them.

They have the fields of the real packages, and only the messages that lkcat uses.
"""

import importlib.util
import sys
from pathlib import Path

from lkcat.messages.result_types import DEFINITIONS

MANIFEST = """<?xml version="1.0"?>
<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>A stand-in for {name}, for tests.</description>
  <maintainer email="lkcat@example.org">lkcat</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
CMAKE = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(dependency ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${{dependency}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
"""


def write_package(folder: Path) -> None:
    name = folder.name
    files = {
        f"{kind.removeprefix(f'{name}/')}.msg": "\n".join(fields) + "\n"
        for kind, fields in DEFINITIONS.items()
        if kind.startswith(f"{name}/")
    }
    files |= {
        "package.xml": MANIFEST.format(name=name),
        "CMakeLists.txt": CMAKE.format(name=name, files=" ".join(files)),
    }
    (folder / "msg").mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        (folder / file).write_text(text)


if __name__ == "__main__":
    for package in ("tf2_msgs", "vision_msgs"):
        if importlib.util.find_spec(package) is None:
            write_package(Path(sys.argv[1], package))
