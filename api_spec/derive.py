"""Rewrites the JSON files in this folder from the headers of one or more cuDNN releases.

    python api_spec/derive.py nvidia_cudnn_cu12-8.9.7.29-*.whl nvidia_cudnn_cu13-9.29.0.40-*.whl

Each argument is a wheel or a folder of headers. Only names, types and numbers are kept.
"""

from __future__ import annotations

import argparse
import json
import operator
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast

Record = dict[str, Any]

SYSTEM_HEADERS = ("cuda_runtime.h", "cuda_runtime_api.h", "library_types.h", "stdint.h", "stddef.h")
SYSTEM_TYPES = (
    "size_t",
    "int32_t",
    "uint32_t",
    "int64_t",
    "cudaStream_t",
    "cudaGraph_t",
    "libraryPropertyType",
)
# NVIDIA's library exports these, and no header declares them.
UNDECLARED = (
    "cudnnGetBackdoor",
    "cudnnGetRNNDropoutLocationsInternal",
    "cudnnSetBackdoor",
    "cudnnSetBackdoorEx",
)
VERSION_PARTS = ("CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL")
VERSION_MACRO = re.compile(r"CUDNN_(VERSION|(\w+_)?(MAJOR|MINOR|PATCH|PATCHLEVEL))")
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<<": operator.lshift,
    "|": operator.or_,
}


def evaluate(node: c_ast.Node, known: dict[str, int | float]) -> int | float:
    """The value of a constant expression over enumerators and macros."""
    if isinstance(node, c_ast.Constant):
        return float(node.value) if node.type == "double" else int(node.value.rstrip("uUlL"), 0)
    if isinstance(node, c_ast.ID):
        return known[node.name]
    if isinstance(node, c_ast.UnaryOp) and node.op == "-":
        return -evaluate(node.expr, known)
    value: int | float = OPERATORS[node.op](evaluate(node.left, known), evaluate(node.right, known))
    return value


def spell(node: c_ast.Node, outermost: bool = True) -> str:
    """A C type as text. Arrays decay, and a const that does not affect callers is dropped."""
    if isinstance(node, (c_ast.PtrDecl, c_ast.ArrayDecl)):
        pointee = spell(node.type, outermost=False)
        const = " const" if not outermost and "const" in getattr(node, "quals", ()) else ""
        return f"{pointee}*{const}"
    const = "const " if not outermost and "const" in node.quals else ""
    if isinstance(node.type, c_ast.Struct):
        return f"{const}struct {node.type.name}"
    return const + " ".join(node.type.names)


def parameters(function: c_ast.FuncDecl) -> list[str]:
    return [f"{spell(p.type)} {p.name}" for p in function.args.params if p.name] if function.args else []


def field(node: c_ast.Decl) -> str:
    if isinstance(node.type, c_ast.ArrayDecl):
        return f"{spell(node.type.type)} {node.name}[{node.type.dim.value}]"
    inner = node.type.type
    if isinstance(inner, c_ast.Union):
        return f"union {inner.name} {{ {' '.join(field(f) + ';' for f in inner.decls)} }} {node.name}"
    return f"{spell(node.type)} {node.name}"


class Release:
    """The interface that one folder of headers declares."""

    def __init__(self, headers: Path) -> None:
        self.records: dict[str, list[Record]] = {"functions": [], "enums": [], "types": [], "constants": []}
        self._values: dict[str, int | float] = {}
        prelude = "".join(f"typedef int {name};" for name in SYSTEM_TYPES)
        source = re.sub(r"typedef enum libraryPropertyType_t[^;]*;", "", preprocess(headers, "-P"))
        for node in CParser().parse(prelude + source).ext[len(SYSTEM_TYPES) :]:
            self._add(node)
        self.records["functions"] += [{"name": name, "declared": False} for name in UNDECLARED]
        self._add_constants(preprocess(headers, "-P", "-dD"))
        self.version = tuple(int(self._values[part]) for part in VERSION_PARTS)

    def _add(self, node: c_ast.Node) -> None:
        if isinstance(node, c_ast.Typedef):
            self._add_typedef(node.name, node.type)
        elif isinstance(node.type, c_ast.FuncDecl):
            record = {"name": node.name, "returns": spell(node.type.type), "params": parameters(node.type)}
            self.records["functions"].append(record)

    def _add_typedef(self, name: str, node: c_ast.Node) -> None:
        inner = node.type
        if isinstance(inner, c_ast.Enum):
            self._add_enum(name, inner)
        elif isinstance(inner, c_ast.FuncDecl):
            self.records["types"].append(
                {"name": name, "returns": spell(inner.type), "params": parameters(inner)}
            )
        elif isinstance(inner, c_ast.Struct) and inner.decls:
            self.records["types"].append(
                {"name": name, "tag": inner.name, "fields": list(map(field, inner.decls))}
            )
        else:
            self.records["types"].append({"name": name, "alias": spell(node)})

    def _add_enum(self, name: str, node: c_ast.Enum) -> None:
        value = -1
        for member in node.values.enumerators:
            value = int(evaluate(member.value, self._values)) if member.value else value + 1
            self._values[member.name] = value
            self.records["enums"].append({"enum": name, "name": member.name, "value": value})

    def _add_constants(self, source: str) -> None:
        for name, text in re.findall(r"^#define (CUDNN_\w+) (\S.*)$", source, re.MULTILINE):
            self._values[name] = evaluate(CParser().parse(f"int x = {text};").ext[0].init, self._values)
            if not VERSION_MACRO.fullmatch(name):
                self.records["constants"].append({"name": name, "value": self._values[name]})


def preprocess(headers: Path, *flags: str) -> str:
    with tempfile.TemporaryDirectory() as empty:
        for name in SYSTEM_HEADERS:
            Path(empty, name).touch()
        command = ["cc", "-E", "-nostdinc", f"-I{empty}", *flags, str(headers / "cudnn.h")]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def read_release(source: Path) -> Release:
    if source.is_dir():
        return Release(source)
    with zipfile.ZipFile(source) as wheel, tempfile.TemporaryDirectory() as folder:
        for name in wheel.namelist():
            if name.endswith(".h"):
                Path(folder, Path(name).name).write_bytes(wheel.read(name))
        return Release(Path(folder))


def identity(record: Record) -> str:
    """What callers depend on: renaming a parameter does not make a new function."""
    types = [param.rpartition(" ")[0] for param in record.get("params", ())]
    return json.dumps({**record, "params": types})


def dotted(release: Release) -> str:
    return ".".join(map(str, release.version))


def merge(releases: list[Release], table: str) -> list[Record]:
    """One record for each distinct fact, in the newest release's order, with the releases that hold it."""
    records: dict[str, Record] = {}
    holders: dict[str, list[int]] = {}
    for index in reversed(range(len(releases))):
        for record in releases[index].records[table]:
            records.setdefault(identity(record), dict(record))
            holders.setdefault(identity(record), []).append(index)
    for key, record in records.items():
        first, last = min(holders[key]), max(holders[key])
        if first > 0:
            record["since"] = dotted(releases[first])
        if last + 1 < len(releases):
            record["until"] = dotted(releases[last + 1])
    return list(records.values())


def rows(records: Iterable[Record], indent: str = "") -> str:
    return "[\n" + ",\n".join(f"{indent} {json.dumps(record)}" for record in records) + f"\n{indent}]"


def grouped_by_enum(members: list[Record]) -> str:
    enums: dict[str, list[Record]] = {}
    for member in members:
        enums.setdefault(member.pop("enum"), []).append(member)
    return "{\n" + ",\n".join(f' "{name}": {rows(group, " ")}' for name, group in enums.items()) + "\n}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--output", type=Path, default=Path(__file__).parent)
    options = parser.parse_args()
    releases = sorted(map(read_release, options.sources), key=lambda release: release.version)
    files = {
        "releases": json.dumps(list(map(dotted, releases))),
        "functions": rows(sorted(merge(releases, "functions"), key=lambda record: record["name"])),
        "enums": grouped_by_enum(merge(releases, "enums")),
        "types": rows(merge(releases, "types")),
        "constants": rows(merge(releases, "constants")),
    }
    for name, text in files.items():
        (options.output / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
