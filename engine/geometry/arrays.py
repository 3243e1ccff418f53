"""The types of arrays and points. Needs numpy alone, so Blender may import it."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
