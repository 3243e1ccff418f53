"""Putting a process that has not yet run into an AppContainer, as Chromium does its renderers.

The process gets a token that may read only what Windows opens to every app, and has no network. Its first thread
borrows the user's token to load Blender, and gives it back for good before the script runs. So no folder's
permissions are changed, and no profile is made.
"""

import ctypes
import sys
from contextlib import ExitStack
from ctypes import byref, c_uint32, c_void_p
from functools import cache

import psutil

assert sys.platform == "win32"

from .windows_job import checked  # noqa: E402

_PACKAGE = "S-1-15-2-1869636974-1953460335-1931506785-1852072559-2015391841-1920213091-1751739492"  # any, if unique
_TOKEN_ALL_ACCESS, _PROCESS_SET_INFORMATION = 0xF01FF, 0x200
_THREAD_SET_TOKEN = 0x80 | 0x20  # THREAD_SET_THREAD_TOKEN, and THREAD_SET_INFORMATION for Wine
_SECURITY_IMPERSONATION = 2
_PROCESS_ACCESS_TOKEN, _PROCESS_HARD_ERROR_MODE = 9, 12

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.OpenProcess.restype = _kernel.OpenThread.restype = c_void_p
_security = ctypes.WinDLL("advapi32", use_last_error=True)


class _Capabilities(ctypes.Structure):
    _fields_ = (("Package", c_void_p), ("List", c_void_p), ("Count", c_uint32), ("Reserved", c_uint32))


def contain(pid: int) -> None:
    """The process must have been created suspended."""
    with ExitStack() as handles:

        def closing(handle: int | None) -> c_void_p:
            handles.callback(_kernel.CloseHandle, c_void_p(checked(handle)))
            return c_void_p(handle)

        token, borrowed = closing(_container_token()), c_void_p()
        checked(_security.DuplicateToken(_own_token(), _SECURITY_IMPERSONATION, byref(borrowed)))
        thread = closing(_kernel.OpenThread(_THREAD_SET_TOKEN, False, psutil.Process(pid).threads()[0].id))
        process = closing(_kernel.OpenProcess(_PROCESS_SET_INFORMATION, False, pid))
        # In this order: Windows lends no such token to a process that is contained already.
        checked(_security.SetThreadToken(byref(thread), closing(borrowed.value)))
        _set(process, _PROCESS_HARD_ERROR_MODE, c_uint32(0))  # a failed start would wait behind a dialog
        _set(process, _PROCESS_ACCESS_TOKEN, (c_void_p * 2)(token.value, None))


@cache
def _own_token() -> c_void_p:
    token = c_void_p()
    checked(_security.OpenProcessToken(c_void_p(-1), _TOKEN_ALL_ACCESS, byref(token)))
    return token


def _container_token() -> int | None:
    create = getattr(ctypes.WinDLL("kernelbase", use_last_error=True), "CreateAppContainerToken", None)
    if create is None:
        raise OSError("this system lacks CreateAppContainerToken")
    package, token = c_void_p(), c_void_p()
    checked(_security.ConvertStringSidToSidW(_PACKAGE, byref(package)))
    try:
        checked(create(_own_token(), byref(_Capabilities(package)), byref(token)))
    finally:
        _kernel.LocalFree(package)
    return token.value


def _set(process: c_void_p, setting: int, value: "c_uint32 | ctypes.Array[c_void_p]") -> None:
    native = ctypes.WinDLL("ntdll")
    if status := native.NtSetInformationProcess(process, setting, byref(value), ctypes.sizeof(value)):
        raise ctypes.WinError(native.RtlNtStatusToDosError(status))
