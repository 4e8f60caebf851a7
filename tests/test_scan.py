"""The handwritten parameter type chooses the edge's check."""

import pytest

from zdnn.codegen import spec
from zdnn.codegen.scan import SignatureError, Sources, bind
from zdnn.codegen.spec import Param

API = spec.load()


def scan(tmp_path, source):
    (tmp_path / "legacy").mkdir()
    (tmp_path / "legacy" / "source.cpp").write_text(source)
    sources = Sources(tmp_path)
    sources.require_known_names([API])
    return sources.entry_points(API)


@pytest.mark.parametrize(
    ("c_type", "cpp_type", "kind", "checked"),
    [
        ("cudnnHandle_t", "Handle&", "object", True),
        ("cudnnTensorDescriptor_t", "Named<const TensorDescriptor>", "object", True),
        ("cudnnTensorDescriptor_t", "Optional<const TensorDescriptor>", "object", False),
        ("cudnnBackendDescriptor_t", "BackendDescriptor*", "object", False),
        ("cudnnHandle_t*", "Handle*&", "pointer", True),
        ("const cudnnTensorDescriptor_t*", "const TensorDescriptor* const*", "pointer", False),
        ("const void*", "Named<const void>", "pointer", True),
        ("const int32_t*", "const int*", "pointer", False),
        ("size_t*", "size_t&", "pointer", True),
        ("cudnnDataType_t", "cudnnDataType_t", "enumeration", True),
        ("cudnnDataType_t", "int", "enumeration", False),
        ("int", "int64_t", "integer", False),
        ("unsigned long long", "uint64_t", "natural", False),
        ("float", "double", "real", False),
        ("cudaStream_t", "cudaStream_t", "pointer", False),
    ],
)
def test_checks(c_type, cpp_type, kind, checked):
    argument = bind(API, Param(c_type, "name"), cpp_type)
    assert (argument.kind, argument.checked) == (kind, checked)


@pytest.mark.parametrize(
    ("c_type", "cpp_type"),
    [
        ("cudnnFilterDescriptor_t", "const TensorDescriptor&"),
        ("cudnnDataType_t", "cudnnTensorFormat_t"),
        ("const void*", "Named<void>"),
        ("size_t*", "int&"),
        ("size_t", "int"),
        ("double", "float"),
        ("int", "const int&"),
    ],
)
def test_misfits(c_type, cpp_type):
    with pytest.raises(SignatureError, match="culprit"):
        bind(API, Param(c_type, "culprit"), cpp_type)


def test_definitions_are_found_as_people_write_them(tmp_path):
    found = scan(
        tmp_path,
        """
using Shape = Named<const int>;
void SetStream(Other& other) {}
namespace zdnn::api {
/*
void Destroy(Handle* handle) {}
*/
void Create(Handle*& handle);
void SetTensorNdDescriptor(TensorDescriptor&, const cudnnDataType_t type,  // why (not), here
                           [[maybe_unused]] const int, Shape /*dims*/, const int strides[]) {}
}""",
    )
    assert list(found) == ["cudnnSetTensorNdDescriptor"]
    types = [argument.type for argument in found["cudnnSetTensorNdDescriptor"].arguments]
    assert types == ["TensorDescriptor&", "cudnnDataType_t", "int", "Named<const int>", "const int*"]


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("void Craete(Handle*& handle) {}", "no function cudnnCraete"),
        ("void SetStream(Handle& handle) {}", "source.cpp: SetStream: it does not match"),
        ("void GetVersion() {}", "it does not match"),
    ],
)
def test_mistakes_are_reported(tmp_path, definition, message):
    with pytest.raises(SignatureError, match=message):
        scan(tmp_path, f"namespace zdnn::api {{\n{definition}\n}}")
