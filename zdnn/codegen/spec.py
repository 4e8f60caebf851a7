"""The cuDNN interface at one release, read from api_spec/."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Version = tuple[int, ...]

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the data inside the package.
SPEC_FOLDER = _PACKAGE / "api_spec" if (_PACKAGE / "api_spec").is_dir() else _PACKAGE.parent / "api_spec"

# The CUDA types that cuDNN's signatures mention.
CUDA_HANDLES = {"cudaStream_t": "struct CUstream_st*", "cudaGraph_t": "struct CUgraph_st*"}
PROPERTY_ENUM = "libraryPropertyType"
PROPERTY_MEMBERS = {"MAJOR_VERSION": 0, "MINOR_VERSION": 1, "PATCH_LEVEL": 2}


@dataclass(frozen=True)
class Param:
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


@dataclass(frozen=True)
class Function:
    name: str
    returns: str
    params: tuple[Param, ...]
    declared: bool = True
    """False for an export that appears in no header, whose signature is therefore unknown."""

    @property
    def parameter_list(self) -> str:
        return ", ".join(map(str, self.params)) or "void"

    @property
    def prototype(self) -> str:
        return f"{self.returns} {self.name}({self.parameter_list})"


@dataclass(frozen=True)
class Struct:
    tag: str | None
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Api:
    version: Version
    functions: dict[str, Function]
    enums: dict[str, dict[str, int]]
    aliases: dict[str, str]
    structs: dict[str, Struct]
    callbacks: dict[str, Function]
    constants: dict[str, int | float]

    @property
    def major(self) -> int:
        return self.version[0]

    @property
    def version_number(self) -> int:
        """The value of CUDNN_VERSION."""
        major, minor, patch = self.version
        return major * (10000 if major >= 9 else 1000) + minor * 100 + patch

    @property
    def handles(self) -> list[str]:
        """The opaque pointer types."""
        return [name for name, target in self.aliases.items() if target.endswith("*")]

    @property
    def values(self) -> dict[str, int | float]:
        """Every enumerator and macro."""
        members = {name: value for enum in self.enums.values() for name, value in enum.items()}
        return {**PROPERTY_MEMBERS, **members, **self.constants}


def parse_version(text: str) -> Version:
    return tuple(int(part) for part in text.split("."))


@cache
def _read(name: str) -> Any:
    return json.loads((SPEC_FOLDER / f"{name}.json").read_text())


def releases() -> list[Version]:
    """The releases that the spec was derived from, oldest first."""
    return [parse_version(text) for text in _read("releases")]


def _present(records: list[dict[str, Any]], version: Version) -> list[dict[str, Any]]:
    return [
        record
        for record in records
        if parse_version(record.get("since", "0")) <= version < parse_version(record.get("until", "999"))
    ]


def _function(record: dict[str, Any]) -> Function:
    params = tuple(Param(*text.rsplit(" ", 1)) for text in record.get("params", ()))
    return Function(
        record["name"], record.get("returns", "cudnnStatus_t"), params, record.get("declared", True)
    )


@cache
def load(version: Version | None = None) -> Api:
    """The interface of a release; by default, of the newest."""
    version = version or releases()[-1]
    enums = {name: _present(members, version) for name, members in _read("enums").items()}
    types = _present(_read("types"), version)
    return Api(
        version=version,
        functions={record["name"]: _function(record) for record in _present(_read("functions"), version)},
        enums={name: {m["name"]: m["value"] for m in members} for name, members in enums.items() if members},
        aliases={record["name"]: record["alias"] for record in types if "alias" in record},
        structs={r["name"]: Struct(r["tag"], tuple(r["fields"])) for r in types if "fields" in r},
        callbacks={record["name"]: _function(record) for record in types if "params" in record},
        constants={record["name"]: record["value"] for record in _present(_read("constants"), version)},
    )


def load_major(major: int) -> Api:
    """The interface of the newest release of cuDNN 8 or 9."""
    matching = [version for version in releases() if version[0] == major]
    if not matching:
        raise ValueError(f"the spec does not describe cuDNN {major}")
    return load(matching[-1])
