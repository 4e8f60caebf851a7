"""Reads the counters that native/base/summary.cpp keeps, and words them for `zdnn run --summary`."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass

_FORMAT = 1
_HEADER = struct.Struct("=4Q")
_ROW = struct.Struct("=8xQQ488s")
_FAILURES_SHOWN = 20


@dataclass(frozen=True)
class _Row:
    text: str
    count: int
    seconds: float


def _rows(table: bytes) -> list[_Row]:
    return [
        _Row(text.partition(b"\0")[0].decode(errors="replace"), count, nanoseconds / 1e9)
        for count, nanoseconds, text in _ROW.iter_unpack(table)
        if count
    ]


def _call_lines(calls: list[_Row]) -> Iterator[str]:
    yield f"  {'calls':>9} {'seconds':>9}  function"
    for row in sorted(calls, key=lambda row: (-row.seconds, row.text)):
        yield f"  {row.count:9} {row.seconds:9.3f}  {row.text}"


def _failure_lines(failures: list[_Row], unlisted: int) -> Iterator[str]:
    failures = sorted(failures, key=lambda row: (-row.count, row.text))
    yield f"  refused: {sum(row.count for row in failures) + unlisted or 'nothing'}"
    for row in failures[:_FAILURES_SHOWN]:
        yield f"  {row.count:9}  {row.text}"
    if others := sum(row.count for row in failures[_FAILURES_SHOWN:]) + unlisted:
        yield f"  {others:9}  for other reasons, which --trace shows"


def describe(counters: bytes) -> str:
    """The report on a counter file, which is empty if no process loaded the library."""
    if not counters:
        return "zdnn: the program never called zdnn, and never loaded it"
    version, downloaded, uploaded, unlisted = _HEADER.unpack_from(counters)
    if version != _FORMAT:
        return "zdnn: no summary: the program ran on another release of zdnn"
    middle = (_HEADER.size + len(counters)) // 2
    calls, failures = _rows(counters[_HEADER.size : middle]), _rows(counters[middle:])
    if not calls:
        return "zdnn: the program never called zdnn, although it loaded it"
    count, seconds = sum(row.count for row in calls), sum(row.seconds for row in calls)
    return "\n".join(
        [
            f"zdnn: {count} cuDNN call{'s' * (count != 1)} in {seconds:.3f} s",
            *_call_lines(calls),
            f"  staged: {downloaded} bytes from the device, {uploaded} bytes to it",
            *_failure_lines(failures, unlisted),
        ]
    )
