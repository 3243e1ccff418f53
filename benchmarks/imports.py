"""Takes URDFs from the installed pybullet_data in and out again, and has yourdfpy compare the two.

python benchmarks/imports.py [NAME ...]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pybullet_data
from opentopos.engine.substrate.blender import Blender
from opentopos.engine.tools.exports.urdf import export_urdf
from opentopos.engine.workflows.build import open_workspace
from opentopos.engine.workflows.host import Host
from opentopos.engine.workflows.importing import import_file
from opentopos.tests.support.round_trips import frame_error, read, shape_error

ROBOTS = (
    *("cartpole", "pendulum5", "TwoJointRobot_w_fixedJoints", "r2d2", "pr2_gripper", "quadruped/minitaur"),
    *("quadruped/spirit40", "racecar/racecar", "kuka_iiwa/model", "franka_panda/panda"),
)


def main() -> None:
    print("| URDF | links | frames, mm | meshes, mm | CPU s of the export |\n|---|---|---|---|---|")
    with Blender() as blender, TemporaryDirectory() as folder:
        host = Host(blender=blender)
        for number, name in enumerate(sys.argv[1:] or ROBOTS):
            path = Path(pybullet_data.getDataPath(), f"{name}.urdf")
            directory = import_file(path, Path(folder, str(number)), {}, host).directory
            started = time.process_time()
            with open_workspace(directory, {}, host) as session:
                export = export_urdf(session.run.workspace, session.run.inspector.assemble().assembly)
            seconds = time.process_time() - started
            source, exported = read(path), read(export.path)
            assert set(source.link_map) == set(exported.link_map) and set(source.joint_map) == set(exported.joint_map)
            errors = f"{1000 * frame_error(source, exported):.6f} | {1000 * shape_error(source, exported):.6f}"
            print(f"| {name} | {len(source.link_map)} | {errors} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
