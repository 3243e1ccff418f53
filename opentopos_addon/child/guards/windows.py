"""Windows: a job object for processes and memory, an AppContainer for files and the network, and a weakened token."""

import ctypes
import os
import sys
from ctypes import byref, c_size_t, c_uint32, c_void_p

assert sys.platform == "win32"

from ....engine.substrate.windows_job import Job, checked  # noqa: E402
from .trial import Trial  # noqa: E402

_TOKEN_ALL_ACCESS = 0xF01FF
_DISABLE_MAX_PRIVILEGE = 0x1
_TOKEN_INTEGRITY_LEVEL, _SE_GROUP_INTEGRITY = 25, 0x20
_UNTRUSTED_LEVEL = "S-1-16-0"
# Everyone, Users and Restricted: they may read Windows and Program Files, but nobody's profile.
_RESTRICTING_SIDS = ("S-1-1-0", "S-1-5-32-545", "S-1-5-12")


class _SidAndAttributes(ctypes.Structure):
    _fields_ = (("Sid", c_void_p), ("Attributes", c_uint32))


class _MemoryCounters(ctypes.Structure):
    _fields_ = (
        ("cb", c_uint32),
        ("PageFaultCount", c_uint32),
        ("WorkingSetAndPoolUsage", c_size_t * 6),
        ("PagefileUsage", c_size_t),
        ("PeakPagefileUsage", c_size_t),
    )


def enter_job(memory_bytes: int) -> None:
    """The job's handle is never closed: that would kill us."""
    counters = _MemoryCounters(cb=ctypes.sizeof(_MemoryCounters))
    checked(
        ctypes.WinDLL("kernel32", use_last_error=True).K32GetProcessMemoryInfo(
            _this_process(), byref(counters), counters.cb
        )
    )
    job = Job()
    job.restrict(counters.PagefileUsage + memory_bytes)
    job.add(os.getpid())


def enter_container(trial: Trial | None) -> None:
    """Give back the user's token, which the runner lent for the start. No thread can get it again."""
    checked(ctypes.WinDLL("advapi32", use_last_error=True).RevertToSelf())
    if trial:
        trial.run()


def restrict_token(trial: Trial | None) -> None:
    """No thread can write after this, since an integrity level can't be raised again. This thread can't read either."""
    security = ctypes.WinDLL("advapi32", use_last_error=True)

    def sid(text: str, attributes: int = 0) -> _SidAndAttributes:
        pointer = c_void_p()
        checked(security.ConvertStringSidToSidW(text, byref(pointer)))
        return _SidAndAttributes(pointer, attributes)

    token, restricted = c_void_p(), c_void_p()
    checked(security.OpenProcessToken(_this_process(), _TOKEN_ALL_ACCESS, byref(token)))
    label = sid(_UNTRUSTED_LEVEL, _SE_GROUP_INTEGRITY)
    size = ctypes.sizeof(label) + security.GetLengthSid(c_void_p(label.Sid))
    sids = (_SidAndAttributes * len(_RESTRICTING_SIDS))(*map(sid, _RESTRICTING_SIDS))
    checked(
        security.CreateRestrictedToken(
            token, _DISABLE_MAX_PRIVILEGE, 0, None, 0, None, len(sids), sids, byref(restricted)
        )
    )
    # A thread may not impersonate a token above its process's level, so both go down, the copy first.
    try:
        checked(security.SetTokenInformation(restricted, _TOKEN_INTEGRITY_LEVEL, byref(label), size))
        checked(security.ImpersonateLoggedOnUser(restricted))
    finally:
        checked(security.SetTokenInformation(token, _TOKEN_INTEGRITY_LEVEL, byref(label), size))
    if trial:
        trial.run(network=False)


def _this_process() -> c_void_p:
    return c_void_p(-1)
