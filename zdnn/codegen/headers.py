"""C declarations: cudnn.h for programs and for the library itself, and the text that cffi parses."""

from __future__ import annotations

import re

from zdnn.codegen.spec import CUDA_HANDLES, PROPERTY_ENUM, PROPERTY_MEMBERS, Api

BANNER = "/* Generated from api_spec/ by zdnn.codegen. Do not edit. */"

SUB_HEADERS = {
    8: ("ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train", "backend"),
    9: ("graph", "ops", "cnn", "adv", "backend", "subquadratic_ops", "gnn_ops"),
}

_STATUS_MACROS = """\
#define CUDNN_STATUS_CATEGORY(status) ((status) - (status) % 1000)
#define CUDNN_STATUS_SPECIFIC_ERROR(status) ((status) % 1000)
#define CUDNN_STATUS_FULL_ERROR_CODE(category, detail) ((cudnnStatus_t)((int)(category) + (int)(detail)))"""


def lines(*parts: str) -> str:
    return "\n".join(parts) + "\n"


def _enum(name: str, members: dict[str, int], head: str = "enum") -> str:
    body = ",\n".join(f"  {member} = {value}" for member, value in members.items())
    return f"typedef {head} {{\n{body}\n}} {name};"


def _typedefs(aliases: dict[str, str]) -> list[str]:
    return [f"typedef {target} {name};" for name, target in aliases.items()]


def _compound_types(api: Api) -> list[str]:
    structs = [
        f"typedef struct {struct.tag or ''} {{ {' '.join(field + ';' for field in struct.fields)} }} {name};"
        for name, struct in api.structs.items()
    ]
    callbacks = [f"typedef {f.returns} (*{f.name})({f.parameter_list});" for f in api.callbacks.values()]
    return _typedefs(api.aliases) + structs + callbacks


def _macros(api: Api) -> list[str]:
    constants = [f"#define {name} {value}" for name, value in api.constants.items()]
    return [*constants, _STATUS_MACROS] if api.major >= 9 else constants


def version_header(api: Api) -> str:
    """Build systems read this file with regular expressions, so it keeps one plain macro on a line."""
    major, minor, patch = api.version
    return lines(
        BANNER,
        "#ifndef CUDNN_VERSION_H_",
        "#define CUDNN_VERSION_H_",
        f"#define CUDNN_MAJOR {major}",
        f"#define CUDNN_MINOR {minor}",
        f"#define CUDNN_PATCHLEVEL {patch}",
        f"#define CUDNN_VERSION {api.version_number}",
        "#endif",
    )


def public_header(api: Api) -> str:
    return lines(
        BANNER,
        "#ifndef CUDNN_H_",
        "#define CUDNN_H_",
        "#include <stddef.h>",
        "#include <stdint.h>",
        '#include "cudnn_version.h"',
        "",
        "/* The CUDA toolkit is optional. Define ZDNN_NO_CUDA_HEADERS to ignore an installed one. */",
        "#if defined(__has_include) && !defined(ZDNN_NO_CUDA_HEADERS)",
        "#if __has_include(<cuda_runtime_api.h>)",
        "#include <cuda_runtime_api.h>",
        "#include <library_types.h>",
        "#endif",
        "#endif",
        "#ifndef __DRIVER_TYPES_H__",
        *_typedefs(CUDA_HANDLES),
        "#endif",
        "#ifndef __LIBRARY_TYPES_H__",
        _enum(PROPERTY_ENUM, PROPERTY_MEMBERS, f"enum {PROPERTY_ENUM}_t"),
        "#endif",
        "",
        *(f"#ifndef {name}\n#define {name}\n#endif" for name in ("CUDNNWINAPI", "CUDNN_DEPRECATED")),
        *_macros(api),
        "",
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        *(_enum(name, members) for name, members in api.enums.items()),
        *_compound_types(api),
        *(f"{function.prototype};" for function in api.functions.values() if function.declared),
        "#ifdef __cplusplus\n}\n#endif",
        "#endif",
    )


def public_headers(api: Api) -> dict[str, str]:
    """Every header that a program may include, by file name."""
    forward = lines(BANNER, '#include "cudnn.h"')
    return {
        "cudnn.h": public_header(api),
        "cudnn_version.h": version_header(api),
        f"cudnn_v{api.major}.h": forward,
        **{f"cudnn_{name}.h": forward for name in SUB_HEADERS[api.major]},
    }


def internal_header(api: Api) -> str:
    """cudnn.h as the library sees it: types only, and enums that can hold any int that a caller passes."""
    major, minor, patch = api.version
    enums = {PROPERTY_ENUM: PROPERTY_MEMBERS, **api.enums}
    return lines(
        BANNER,
        "#pragma once",
        "#include <stddef.h>",
        "#include <stdint.h>",
        f"#define CUDNN_MAJOR {major}",
        f"#define CUDNN_MINOR {minor}",
        f"#define CUDNN_PATCHLEVEL {patch}",
        f"#define CUDNN_VERSION {api.version_number}",
        *_macros(api),
        *_typedefs(CUDA_HANDLES),
        *(_enum(name, members, f"enum {name} : int") for name, members in enums.items()),
        *_compound_types(api),
    )


def cffi_types(api: Api) -> str:
    """The types for `FFI.cdef`. Enums are ints, which parses faster and lets a test pass any value."""
    enums = {name: "int" for name in (PROPERTY_ENUM, *api.enums)}
    text = lines(*_typedefs(CUDA_HANDLES), *_typedefs(enums), *_compound_types(api))
    # libffi cannot pass a union. The only one, in cudnnAlgorithm_t, is a union of enums.
    return re.sub(r"union \w+ \{[^}]*\}", "int", text)
