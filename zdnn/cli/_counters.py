"""Reads the counters that native/base/summary.cpp keeps for a launch."""

from __future__ import annotations

import io
import struct
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

UNLISTED = "others, too many to list"

_FILE_NAME = "zdnn-counters"
_HEADER = struct.Struct("=4Q")
_NUMBER = struct.Struct("=Q")
_ROW = struct.Struct("=8xQQ488s")
_TABLE_BYTES = 512 * _ROW.size
# What format 2 appends to format 1, in the file's order.
_TALLIES = ("engines", "staged_steps", "dropped", "products", "fallbacks")
_FORMAT_1_BYTES = _HEADER.size + 2 * _TABLE_BYTES
_FILE_BYTES = {
    1: _FORMAT_1_BYTES,
    2: _FORMAT_1_BYTES + _NUMBER.size + len(_TALLIES) * (_NUMBER.size + _TABLE_BYTES),
}


@dataclass
class Counters:
    is_complete: bool = True
    """False if a file could not be understood, so that the counts may be too low."""
    has_loaded_cudnn: bool = False
    downloaded_bytes: int = 0
    uploaded_bytes: int = 0
    calls: Counter[str] = field(default_factory=Counter)
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    refused: Counter[str] = field(default_factory=Counter)
    engines: Counter[str] = field(default_factory=Counter)
    staged_steps: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    products: Counter[str] = field(default_factory=Counter)
    fallbacks: Counter[str] = field(default_factory=Counter)

    @property
    def cudnn_work(self) -> int:
        """The calls that an engine computed, less those made on behalf of cuBLAS."""
        return max(self.engines.total() - self.products.total(), 0)


def _rows(file: io.BytesIO) -> list[tuple[str, int, float]]:
    """The text, count and seconds of each row in use."""
    return [
        (text.partition(b"\0")[0].decode(errors="replace"), count, nanoseconds / 1e9)
        for count, nanoseconds, text in _ROW.iter_unpack(file.read(_TABLE_BYTES))
        if count
    ]


def _add_table(tally: Counter[str], file: io.BytesIO, unlisted: int) -> None:
    for text, count, _ in _rows(file):
        tally[text] += count
    if unlisted:
        tally[UNLISTED] += unlisted


def _add_file(counters: Counters, content: bytes) -> None:
    version = int.from_bytes(content[: _NUMBER.size], "little")
    if _FILE_BYTES.get(version) != len(content):
        counters.is_complete = False
        return
    file = io.BytesIO(content)
    _, downloaded, uploaded, unlisted_refusals = _HEADER.unpack(file.read(_HEADER.size))
    counters.downloaded_bytes += downloaded
    counters.uploaded_bytes += uploaded
    for function, count, seconds in _rows(file):
        counters.calls[function] += count
        counters.seconds[function] += seconds
    _add_table(counters.refused, file, unlisted_refusals)
    if version == 1:
        counters.has_loaded_cudnn = True
        return
    counters.has_loaded_cudnn |= any(file.read(_NUMBER.size))
    for name in _TALLIES:
        (unlisted,) = _NUMBER.unpack(file.read(_NUMBER.size))
        _add_table(getattr(counters, name), file, unlisted)


def parse(*files: bytes) -> Counters:
    """The sum of some counter files. A file is empty if no process loaded a library of zdnn's."""
    counters = Counters()
    for content in filter(None, files):
        _add_file(counters, content)
    return counters


@contextmanager
def new_file(inside: str | None) -> Iterator[Path]:
    """An empty counter file, in a folder of its own.

    `inside` is the file of the launch that this launch is part of, if any. The new folder then goes beside
    that file and is left there, so that the outer launch counts this one too.
    """
    if inside and Path(inside).name == _FILE_NAME and Path(inside).is_file():
        yield _create_in(tempfile.mkdtemp(dir=Path(inside).parent))
        return
    with tempfile.TemporaryDirectory(prefix="zdnn-summary-", ignore_cleanup_errors=True) as folder:
        yield _create_in(folder)


def _create_in(folder: str) -> Path:
    file = Path(folder, _FILE_NAME).absolute()
    file.touch()
    return file


def read(file: Path) -> Counters:
    """The counters of a launch, with those of the launches inside it."""
    counters = parse(*(found.read_bytes() for found in file.parent.rglob(_FILE_NAME)))
    counters.is_complete &= file.is_file()  # The program may have emptied the temporary folder.
    return counters
