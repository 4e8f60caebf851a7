"""How much memory a call takes beyond its tensors."""

import ctypes
import re
from pathlib import Path


class PeakGrowth:
    """The process's peak resident memory since this was made, above what it held then."""

    def __init__(self) -> None:
        ctypes.CDLL(None).malloc_trim(0)
        self._before = _kilobytes("VmRSS")
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.

    def megabytes(self) -> int:
        return round((_kilobytes("VmHWM") - self._before) * 1024 / 1e6)


def _kilobytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])
