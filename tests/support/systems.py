"""Marks for tests that only some systems can run."""

import ctypes
import sys

import pytest

UNDER_WINE = sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="for Windows, and Wine")


def not_under_wine(reason):
    return pytest.mark.skipif(UNDER_WINE, reason=f"Wine {reason}")


def skip_without_usd():
    if sys.platform == "win32" and "bpy" in sys.modules:
        pytest.skip("Windows loads one usd_ms.dll into a process, and bpy has brought its own")
