"""Where the clients are installed."""

from __future__ import annotations

import os
from pathlib import Path

# The last release for cuDNN 8, and the first for cuDNN 9.
CTRANSLATE2_VERSIONS = ("4.4.0", "4.5.0")

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "zdnn" / "clients"


def frameworks_python() -> Path:
    return _CACHE / "frameworks" / "bin" / "python"


def ctranslate2_folder(version: str) -> Path:
    return _CACHE / f"ctranslate2-{version}"
