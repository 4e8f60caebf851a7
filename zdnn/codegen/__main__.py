"""Writes every generated file into a build folder."""

from __future__ import annotations

import argparse
import json
import re
import sys
from pathlib import Path

from zdnn.codegen import attributes, core, edge, headers, linking, scan, spec
from zdnn.locate import INVENTORY


def _under(folder: str, files: dict[str, str]) -> dict[str, str]:
    return {f"{folder}/{name}": text for name, text in files.items()}


def _own_exports(native: Path, api: spec.Api, extension_names: list[str]) -> list[str]:
    """The zdnn* functions of one library: the edge's, those of zdnn.h, and those of its adapters."""
    adapters = "".join(path.read_text() for path in sorted(native.glob(f"abi/cudnn{api.major}/*.cpp")))
    return ["zdnnGetVersion", *extension_names, *re.findall(r"ZDNN_EXPORT \w+ (zdnn\w+)\(", adapters)]


def generate(native: Path, onednn_include: Path) -> dict[str, str]:
    """The generated files, by path in the build folder. Sources in generated/core go into both libraries."""
    old, new = apis = [spec.load_major(8), spec.load_major(9)]
    sources = scan.Sources(native)
    sources.require_known_names(apis)
    built = {api.major: sources.entry_points(api) for api in apis}
    extensions = {path.name: path.read_text() for path in native.rglob("zdnn.h")}
    extension_names = sorted(set(re.findall(r"\b(zdnn[A-Z]\w*)\(", "".join(extensions.values()))))
    files = {
        **_under("include", {**headers.public_headers(new), **extensions}),
        **_under("include/cudnn8", {**headers.public_headers(old), **extensions}),
        **_under("generated/core", core.core_files(new, old)),
        "generated/core/backend_tables.cpp": attributes.tables_source(new),
        "generated/core/onednn_functions.inc": core.onednn_functions(onednn_include),
        "generated/core/entry_points.hpp": edge.declarations([e for b in built.values() for e in b.values()]),
        f"lib/{INVENTORY}": json.dumps(
            {major: sorted(entry_points) for major, entry_points in built.items()}
        ),
        "generated/filter.c": linking.filter_source([*new.functions, *extension_names]),
    }
    for api in apis:
        own = {"edge.cpp": edge.edge_source(api, built[api.major]), **linking.linking_files(api)}
        own |= _under("windows", linking.windows_files(api, _own_exports(native, api, extension_names)))
        files.update(_under(f"generated/cudnn{api.major}", own))
    return files


def write_changed(folder: Path, files: dict[str, str]) -> None:
    """An unchanged file keeps its time, so that nothing is recompiled for it."""
    for name, text in files.items():
        path = folder / name
        if not path.is_file() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m zdnn.codegen", description=__doc__)
    parser.add_argument("--native", type=Path, required=True, help="the C++ source folder")
    parser.add_argument("--onednn-include", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--list", action="store_true", help="print the files' paths")
    options = parser.parse_args()
    try:
        files = generate(options.native, options.onednn_include)
    except scan.SignatureError as error:
        sys.exit(f"error: {error}")
    write_changed(options.output, files)
    if options.list:
        print("\n".join(str(options.output / name) for name in files))


if __name__ == "__main__":
    main()
