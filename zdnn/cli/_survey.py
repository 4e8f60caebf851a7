"""Finds the ELF files under a path, and judges each against the functions that zdnn implements."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO, Literal

from zdnn.cli import _elf
from zdnn.codegen import spec
from zdnn.locate import implemented_functions

Verdict = Literal["supported", "unsupported", "unknown", "unreadable", "replaced", "unused"]


@dataclass
class Finding:
    path: str
    verdict: Verdict
    reason: str
    cudnn_major: int | None = None
    uses_dlopen: bool = False
    imported: list[str] = field(default_factory=list)
    # Functions that are not imported, but whose names are in a file that uses dlopen.
    named: list[str] = field(default_factory=list)
    # Those of `imported` and `named` that zdnn does not implement.
    missing: list[str] = field(default_factory=list)


@cache
def _implemented() -> dict[int, frozenset[str]]:
    return {major: implemented_functions(major) for major in (8, 9)}


@cache
def _known_functions() -> set[str]:
    return {name for major in _implemented() for name in spec.load_major(major).functions}


def _likely_major(usage: _elf.Usage) -> int:
    """The version that the file links. Failing that, the newest that it names, or that has its imports."""
    named = {_elf.library_major(name) or 0 for name in usage.named_libraries}
    fitting = (major for major in (9, 8) if usage.imported <= set(spec.load_major(major).functions))
    return usage.linked_major or max(named, default=0) or next(fitting, 9)


def _judge(path: str, usage: _elf.Usage) -> Finding:
    if usage.is_cudnn:
        return Finding(path, "replaced", "is a copy of cuDNN, which `zdnn run` replaces")
    named = usage.named_functions & _known_functions() - usage.imported if usage.uses_dlopen else set()
    is_linked = usage.links_cudnn or bool(usage.imported)
    if usage.defines_cudnn and not is_linked and not (usage.uses_dlopen and usage.named_libraries):
        return Finding(path, "unsupported", "has cuDNN linked in statically, which zdnn cannot replace")
    if not is_linked and not (usage.uses_dlopen and (named or usage.named_libraries)):
        return Finding(path, "unused", "imports no cuDNN function", uses_dlopen=usage.uses_dlopen)

    major = _likely_major(usage)
    # A file that chooses its cuDNN at run time names the functions of both versions.
    named &= set(spec.load_major(major).functions) if major in _implemented() else named
    missing = (usage.imported | named) - _implemented().get(major, set())
    verdict, reason = _verdict(major, is_linked, usage.imported, named, missing)
    lists = [sorted(names) for names in (usage.imported, named, missing)]
    return Finding(path, verdict, reason, major, usage.uses_dlopen, *lists)


def _verdict(
    major: int, is_linked: bool, imported: set[str], named: set[str], missing: set[str]
) -> tuple[Verdict, str]:
    if not is_linked:
        hint = f"; zdnn implements {len(named - missing)} of the {len(named)} that it names" if named else ""
        return "unknown", f"loads cuDNN with dlopen, so its imports do not say which functions it calls{hint}"
    if major not in _implemented():
        return "unsupported", f"needs cuDNN {major}, and zdnn stands in for cuDNN 8 and 9"
    imports = f"imports {len(imported)} function{'s' * (len(imported) != 1)} of cuDNN {major}"
    if imported & missing:
        return "unsupported", f"{imports}, of which zdnn lacks {len(imported & missing)}"
    if missing:
        return "unknown", f"{imports}, all implemented, but uses dlopen and names others that zdnn lacks"
    return "supported", f"{imports}, all implemented"


def _elf_file(path: str, file: IO[bytes]) -> Finding:
    try:
        return _judge(path, _elf.read(file))
    except _elf.UnreadableError as error:
        return Finding(path, "unreadable", str(error))


def _archive(path: Path) -> Iterator[Finding]:
    try:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as member:
                    if member.read(len(_elf.MAGIC)) != _elf.MAGIC:
                        continue
                    with tempfile.TemporaryFile() as copy:
                        copy.write(_elf.MAGIC)
                        shutil.copyfileobj(member, copy)
                        copy.flush()
                        yield _elf_file(f"{path}/{entry.filename}", copy)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        yield Finding(str(path), "unreadable", "is not a readable wheel: it is cut short or damaged")


def _file(path: Path, *, is_named: bool) -> Iterator[Finding]:
    """A file that is neither ELF nor a wheel is an error only if the user named it."""
    try:
        with path.open("rb") as file:
            magic = file.read(len(_elf.MAGIC))
            if path.suffix == ".whl" or (is_named and magic == b"PK\3\4"):
                yield from _archive(path)
            elif is_named or magic == _elf.MAGIC:
                yield _elf_file(str(path), file)
    except OSError as error:
        yield Finding(str(path), "unreadable", f"cannot be read: {error.strerror}")


def _folder(path: Path) -> Iterator[Finding]:
    errors: list[OSError] = []
    seen: set[Path] = set()
    for folder, subfolders, names in os.walk(path, onerror=errors.append):
        subfolders.sort()
        for file in (Path(folder, name) for name in sorted(names)):
            if file.is_file() and file.resolve() not in seen:
                seen.add(file.resolve())
                yield from _file(file, is_named=False)
    for error in errors:
        yield Finding(error.filename, "unreadable", f"cannot be read: {error.strerror}")


def survey(path: Path) -> list[Finding]:
    """A finding for each file that has to do with cuDNN or is unreadable, or else one for the whole path."""
    _implemented()  # Fails here, and not as a fault of the user's file, if zdnn is not built.
    if path.exists() and not path.is_dir() and not path.is_file():
        return [Finding(str(path), "unreadable", "is neither a regular file nor a folder")]
    findings = list(_folder(path) if path.is_dir() else _file(path, is_named=True))
    if notable := [finding for finding in findings if finding.verdict != "unused"]:
        return notable
    if any(finding.uses_dlopen for finding in findings):
        reason = "imports no cuDNN function, but uses dlopen, so it cannot be judged by its imports"
        return [Finding(str(path), "unknown", reason, uses_dlopen=True)]
    reason = "imports no cuDNN function itself; check the libraries that it needs too"
    return [Finding(str(path), "unused", reason if findings else "holds no ELF file")]
