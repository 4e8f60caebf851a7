"""What the tests need that differs between Linux and Windows."""

import ctypes
import os
import signal
import sys

if sys.platform == "win32":
    OPENMP = "vcomp140.dll"
    BAD_ACCESS_STATUS = 0xC0000005

    def is_loaded(library: str) -> bool:
        return bool(ctypes.windll.kernel32.GetModuleHandleW(library))

else:
    OPENMP = "libgomp.so.1"
    BAD_ACCESS_STATUS = -signal.SIGSEGV

    def is_loaded(library: str) -> bool:
        try:
            return bool(ctypes.CDLL(library, os.RTLD_NOLOAD))
        except OSError:
            return False
