"""The C++ tables behind cudnnBackendSetAttribute and cudnnBackendGetAttribute (native/backend/tables.hpp)."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from zdnn.codegen.spec import SPEC_FOLDER, Api


@dataclass(frozen=True)
class Attribute:
    """A record of api_spec/backend_attributes.json. Its number and version range are in the enums."""

    name: str
    """Without CUDNN_ATTR_."""
    type: str = "BACKEND_DESCRIPTOR"
    """Without CUDNN_TYPE_. Any number also serves for DOUBLE, and INT64 for FRACTION."""
    of: str | None = None
    """The descriptor type that an element may have; OPERATION stands for any operation."""
    count: tuple[int, int] = (1, 1)
    """The fewest and the most elements."""
    default: float | None = None
    required: bool = False
    """Always required. Rules that depend on other attributes are in native/backend."""
    read_only: bool = False


@cache
def _read() -> Any:
    return json.loads((SPEC_FOLDER / "backend_attributes.json").read_text())


def element_types() -> dict[str, str]:
    """The C type of each CUDNN_TYPE_*."""
    return dict(_read()["element_types"])


@cache
def descriptors() -> dict[str, list[Attribute]]:
    """The attributes of each CUDNN_BACKEND_*_DESCRIPTOR."""
    return {
        kind: [Attribute(**{**record, "count": tuple(record.get("count", (1, 1)))}) for record in records]
        for kind, records in _read()["descriptors"].items()
    }


def _attribute_row(attribute: Attribute) -> str:
    child = {None: "kNoChild", "OPERATION": "kAnyOperation"}.get(
        attribute.of, f"CUDNN_BACKEND_{attribute.of}_DESCRIPTOR"
    )
    access = "required" if attribute.required else "read_only" if attribute.read_only else "optional"
    default = "std::nullopt" if attribute.default is None else repr(float(attribute.default))
    name = f"CUDNN_ATTR_{attribute.name}"
    fewest, most = attribute.count
    rules = f"{child}, {fewest}, {most}, Access::{access}, {default}"
    return f'{{{name}, "{name}", CUDNN_TYPE_{attribute.type}, {rules}}}'


def _array(element: str, name: str, rows: list[str]) -> str:
    return f"constexpr {element} {name}[] = {{\n" + "".join(f"    {row},\n" for row in rows) + "};\n"


def tables_source(api: Api) -> str:
    arrays, kinds, types = [], [], []
    for kind, attributes in descriptors().items():
        arrays.append(_array("AttributeSpec", f"kAttributes_{kind}", [_attribute_row(a) for a in attributes]))
        name = f"CUDNN_BACKEND_{kind}_DESCRIPTOR"
        is_operation = str(kind.startswith("OPERATION_")).lower()
        kinds.append(f'{{{name}, "{name}", {is_operation}, kAttributes_{kind}}}')
    for name, c_type in element_types().items():
        enumerators = "{}"
        if c_type in api.enums:
            enumerators = f"kEnumerators_{name}"
            members = [m for m in api.enums[c_type] if not m.endswith(("_COUNT", "_COUNTS"))]
            arrays.append(_array("int", enumerators, members))
        types.append(f'{{CUDNN_TYPE_{name}, "CUDNN_TYPE_{name}", sizeof({c_type}), {enumerators}}}')
    arrays += [_array("KindSpec", "kKinds", kinds), _array("TypeSpec", "kTypes", types)]
    return "\n".join(
        [
            '#include "backend/tables.hpp"\n',
            "namespace zdnn::backend {\nnamespace {\n",
            *arrays,
            "}  // namespace\n",
            "Table<KindSpec> kind_specs() { return kKinds; }",
            "Table<TypeSpec> type_specs() { return kTypes; }\n",
            "}  // namespace zdnn::backend\n",
        ]
    )
