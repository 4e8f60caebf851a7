"""NVIDIA's answers, stored as one JSON file for each test file.

A case holds its seed and its answers in the order that the test asked for them. An answer is a
status, a JSON value or a sample of an output. Each carries its question (for an output: type,
shape and how many inputs were drawn), so a reshaped case counts as unrecorded, not as wrong.
"""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .datatypes import Array, DataType
from .values import Values

FORMAT = 1
FOLDER = Path(__file__).parent.parent / "recordings"
GAVE_UP = "gave up"
_SAMPLES = 96

Answer = dict[str, Any]
Case = dict[str, Any]


def names(node_id: str) -> tuple[str, str]:
    """The family and the case: `legacy/test_pooling.py::test_int8` is `legacy.pooling` and `int8`."""
    path, _, test = node_id.partition("::")
    *folders, file = path.rpartition(f"{FOLDER.parent.name}/")[2].split("/")
    return ".".join([*folders, Path(file).stem.removeprefix("test_")]), test.removeprefix("test_")


def sample(values: Array) -> Array:
    """The elements that a recording keeps: all of a small output, a fixed draw of a large one."""
    flat = values.reshape(-1)
    if flat.size <= _SAMPLES:
        return flat
    return flat[Values("sample").integers([_SAMPLES], 0, flat.size - 1).astype(np.int64)]


def pack(values: Array, dtype: DataType) -> str:
    return base64.b64encode(dtype.encode(sample(values)).tobytes()).decode()


def unpack(text: str, dtype: DataType) -> Array:
    return dtype.decode(np.frombuffer(base64.b64decode(text), dtype.storage))


@cache
def load(family: str) -> dict[str, Case]:
    path = FOLDER / f"{family}.json"
    if not path.exists():
        return {}
    stored = json.loads(path.read_text())
    if stored["format"] != FORMAT:
        raise ValueError(f"{path} has format {stored['format']}; this suite reads {FORMAT}")
    return dict(stored["cases"])


def save(folder: Path, family: str, source: dict[str, Any], cases: dict[str, Case]) -> None:
    """Write one case a line, so that a diff names the cases that changed."""
    head = json.dumps({"format": FORMAT, **source}).removesuffix("}")
    lines = [f"{json.dumps(name)}:{json.dumps(cases[name], separators=(',', ':'))}" for name in sorted(cases)]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{family}.json").write_text(f'{head}, "cases": {{\n' + ",\n".join(lines) + "\n}}\n")


@dataclass
class Tape:
    """One case's answers: those to replay, and those that the library under test gave."""

    recorded: list[Answer] = field(default_factory=list)
    is_recording: bool = False
    given: list[Answer] = field(default_factory=list)
    replayed: int = 0

    def exchange(self, question: str, **answer: Any) -> Answer | None:
        """Note an answer, and return NVIDIA's to the same question if there is one."""
        position = len(self.given)
        self.given.append({"question": question, **answer})
        if position >= len(self.recorded) or self.recorded[position]["question"] != question:
            return None
        self.replayed += 1
        return self.recorded[position]

    @property
    def unrecorded(self) -> int:
        """Answers with nothing to compare with, other than where NVIDIA's library gave up."""
        if self.recorded and self.recorded[-1]["question"] == GAVE_UP:
            return 0
        return len(self.given) - self.replayed
