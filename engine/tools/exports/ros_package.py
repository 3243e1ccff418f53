"""`--for ros2`: a description package, with a launch file that shows the asset in RViz."""

import json
from pathlib import Path
from xml.etree.ElementTree import Element

from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from .description import write_description
from .markup import add, to_text
from .mesh_files import MeshFiles
from .model import Model, plain
from .stamps import Export
from .urdf import Urdf

NEEDS = ("joint_state_publisher_gui", "launch", "launch_ros", "robot_state_publisher", "rviz2")
CMAKE = """cmake_minimum_required(VERSION 3.8)
project({package} NONE)
find_package(ament_cmake REQUIRED)
install(DIRECTORY launch meshes rviz urdf DESTINATION share/${{PROJECT_NAME}})
ament_package()
"""
LAUNCH = '''"""Shows the asset in RViz, with a slider for each joint."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


def generate_launch_description():
    share = Path(get_package_share_directory("{package}"))
    urdf = ParameterValue((share / "urdf" / "{name}.urdf").read_text(encoding="utf-8"), value_type=str)
    return LaunchDescription([
        Node(package="robot_state_publisher", executable="robot_state_publisher",
             parameters=[{{"robot_description": urdf}}]),
        Node(package="joint_state_publisher_gui", executable="joint_state_publisher_gui"),
        Node(package="rviz2", executable="rviz2", arguments=["-d", str(share / "rviz" / "display.rviz")]),
    ])
'''
RVIZ = """Visualization Manager:
  Global Options:
    Fixed Frame: {root}
  Displays:
    - {{Class: rviz_default_plugins/Grid, Name: Grid, Enabled: true}}
    - Class: rviz_default_plugins/RobotModel
      Name: Asset
      Enabled: true
      Description Source: Topic
      Description Topic: {{Value: /robot_description, Durability Policy: Transient Local}}
  Tools:
    - Class: rviz_default_plugins/MoveCamera
  Views:
    Current: {{Class: rviz_default_plugins/Orbit, Distance: {distance:.3f}, Pitch: 0.4, Yaw: 4.2}}
"""


def export_ros_package(workspace: Workspace, model: Model, folder: Path) -> Export:
    """The folder becomes the package."""
    assembly = model.mechanism.assembly
    package = "_".join(filter(None, f"{model.name.lower()}_description".split("_")))
    files = MeshFiles(workspace, model, with_materials=True)
    manifest = Element("package", format="3")
    description = plain(assembly.design.description) or model.name
    for tag, text in (("name", package), ("version", "1.0.0"), ("description", description)):
        add(manifest, tag).text = text
    # ROS demands both, and only the asset's owner can give them.
    add(manifest, "maintainer", email="nobody@example.com").text = "Nobody"
    add(manifest, "license").text = "NOASSERTION"
    for tag, text in (("buildtool_depend", "ament_cmake"), *(("exec_depend", name) for name in NEEDS)):
        add(manifest, tag).text = text
    add(add(manifest, "export"), "build_type").text = "ament_cmake"
    texts = {
        "package.xml": to_text(manifest),
        "CMakeLists.txt": CMAKE.format(package=package),
        "launch/display.launch.py": LAUNCH.format(package=package, name=model.name),
        "rviz/display.rviz": RVIZ.format(
            root=json.dumps(model.links[assembly.root].urdf_name), distance=3 * assembly.size
        ),
    }
    for name, text in texts.items():
        write_file(folder / name, text)
    companions = [*(folder / name for name in texts), *files.write(folder), write_description(model, folder / "urdf")]
    return Urdf(model, files, prefix=f"package://{package}/").write(folder / "urdf" / f"{model.name}.urdf", companions)
