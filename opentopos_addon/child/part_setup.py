"""Getting a Blender ready for part scripts, before any script is known."""

import importlib
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from pathlib import Path

import bpy

from ...engine.substrate.wheel_libraries import add_stranded_libraries
from .guards.imports import ALLOWED_MODULES, import_kit
from .part_mesh import mesh_of

# Loaded on first use otherwise, which a sandbox that can open no file would refuse.
_LAZY_MODULES = (
    *("numpy.linalg", "numpy.random", "numpy.fft", "numpy.ma", "numpy.polynomial"),
    *("bpy_extras.object_utils", "bpy_extras.mesh_utils"),
    *("encodings.cp437", "encodings.ascii", "unicodedata", "ast"),
)
_SYSTEM_PATHS = (
    *("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache", "/sys/devices/system/cpu"),
    *("/System/Library", "/dev/urandom"),
)


def prepare(manifold_folder: str | None) -> None:
    sys.dont_write_bytecode = False
    _import_manifold(manifold_folder)
    with suppress(Exception):  # plain bpy must work regardless; `import kit` tries again and shows the error
        import_kit("kit")
        import_kit("kit.hints")
    for name in (*ALLOWED_MODULES, *_LAZY_MODULES):
        with suppress(ImportError):
            importlib.import_module(name)
    exercise_blender()
    readable_paths()
    sys.dont_write_bytecode = True


@cache
def readable_paths() -> tuple[Path, ...]:
    """Blender's own files, Python's library and the kit: code, and none of the user's data."""
    packages = [Path(str(sys.modules["numpy"].__file__)).parent, Path(__file__).parents[1] / "kit"]
    blender = [bpy.utils.resource_path(kind) for kind in ("LOCAL", "SYSTEM")]
    python = [sysconfig.get_path("stdlib"), Path(sys.base_exec_prefix, "DLLs"), sysconfig.get_config_var("DESTSHARED")]
    paths = [Path(str(path)) for path in (*packages, *blender, *python, *_SYSTEM_PATHS) if path]
    return tuple(dict.fromkeys(path.resolve() for path in paths if path.is_absolute() and path.exists()))


def _import_manifold(folder: str | None) -> None:
    """From the runner's packages, without letting the rest of them shadow Blender's."""
    original = sys.path[:]
    if folder:
        sys.path.append(folder)
        add_stranded_libraries(folder)
    try:
        import manifold3d
    except ImportError:  # built for another version of Python; the probe reports it
        return
    finally:
        sys.path[:] = original
    manifold3d.Manifold.sphere(1, 160).volume()  # large enough to set up its thread pool


def exercise_blender() -> None:
    """Pay once for what Blender sets up on first use, and leave an empty scene."""
    bpy.ops.mesh.primitive_cube_add()
    assert bpy.context.object
    mesh_of(bpy.context.object).to_bytes()
    data = bpy.data
    data.batch_remove([*data.objects, *data.meshes, *data.materials, *data.cameras, *data.lights])
    assert bpy.context.view_layer
    bpy.context.view_layer.update()
