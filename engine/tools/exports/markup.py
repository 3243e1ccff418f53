"""XML elements whose attributes may be numbers."""

from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np


def add(parent: Element, tag: str, /, **attributes: Any) -> Element:
    return ElementTree.SubElement(parent, tag, spelt(**attributes))


def section(parent: Element, tag: str) -> Element:
    """The one child with this tag, made if need be: some readers look only at the first."""
    found = parent.find(tag)
    return add(parent, tag) if found is None else found


def spelt(**attributes: Any) -> dict[str, str]:
    """Those that are None are left out."""
    return {name.rstrip("_"): _spelt(value) for name, value in attributes.items() if value is not None}


def _spelt(value: Any) -> str:
    if isinstance(value, str):
        return value
    numbers = np.ravel(value).astype(float)
    if len(numbers) > 1:
        numbers = np.where(np.abs(numbers) < 1e-12 * np.abs(numbers).max(), 0, numbers)
    return " ".join(f"{number + 0.0:.10g}" for number in numbers.tolist())


def to_text(root: Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
