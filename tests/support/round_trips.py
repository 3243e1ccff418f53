"""A URDF and our exports of it, compared by outside readers."""

import numpy as np
import yourdfpy


def read(path, meshes=True):
    def find(fname):
        """The reader passes over a mesh that it can't find, which would leave nothing to compare."""
        name = fname.removeprefix("package://")
        return str(next(folder / name for folder in path.parents[:3] if (folder / name).is_file()))

    return yourdfpy.URDF.load(str(path), load_meshes=meshes, filename_handler=find)


def random_poses(robot, count, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        pose = {}
        for joint in robot.actuated_joints:
            limit = joint.limit if joint.type != "continuous" else None
            ends = (limit.lower or 0, limit.upper or 0) if limit else (1, -1)
            pose[joint.name] = rng.uniform(*(ends if ends[0] <= ends[1] else (-3, 3)))
        yield pose


def marks(matrix):
    """A frame's origin, and a point 1 m along each of its axes."""
    return matrix[:3, 3] + np.vstack([np.zeros(3), matrix[:3, :3].T])


def frame_error(source, exported, count=10):
    """In metres, over all links."""
    worst = 0.0
    for pose in random_poses(source, count):
        for robot in (source, exported):
            robot.update_cfg(pose)
        for link in source.link_map:
            one, other = (marks(robot.get_transform(link, source.base_link)) for robot in (source, exported))
            worst = max(worst, np.linalg.norm(one - other, axis=1).max())
    return worst


def visual_bounds(robot):
    """By link, in the world at the robot's present pose."""
    points, graph = {}, robot.scene.graph
    for node in graph.nodes_geometry:
        (matrix, name), link = graph[node], graph.transforms.parents[node]
        while link not in robot.link_map:
            link = graph.transforms.parents[link]
        mesh = robot.scene.geometry[name]
        points.setdefault(link, []).append(mesh.vertices[np.unique(mesh.faces)] @ matrix[:3, :3].T + matrix[:3, 3])
    return {link: np.array([np.vstack(own).min(axis=0), np.vstack(own).max(axis=0)]) for link, own in points.items()}


def shape_error(source, exported):
    """At the pose that both are in. Readers make different polygons of a round primitive, so those are left out."""
    ours = visual_bounds(exported)
    return max(
        (
            np.abs(bounds - ours[link]).max()
            for link, bounds in visual_bounds(source).items()
            if all(one.geometry.mesh or one.geometry.box for one in source.link_map[link].visuals)
        ),
        default=0.0,
    )


def inertial_of(link):
    frame = np.eye(4) if link.inertial.origin is None else link.inertial.origin
    return [link.inertial.mass, *frame[:3, 3], *(frame[:3, :3] @ link.inertial.inertia @ frame[:3, :3].T).ravel()]
