"""A fix for the wheels that Blender installs. Standard library only, so child Blenders may import it."""

import os
import sys
from pathlib import Path


def add_stranded_libraries(site: str) -> None:
    """Before 4.4, Blender leaves a wheel's DLLs in `.data/platlib`, where Windows doesn't look. manifold3d has two."""
    if sys.platform == "win32":
        for folder in Path(site).glob("*.data/platlib"):
            os.add_dll_directory(str(folder))
