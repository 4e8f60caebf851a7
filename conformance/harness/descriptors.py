"""Backend descriptors, set and read through the attribute tables of the spec."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from zdnn.codegen import attributes

from .buffers import Buffer
from .datatypes import DataType
from .session import Session

_C_TYPES = attributes.element_types()
_MOST_READ = 64


class Descriptor:
    """`kind` is a descriptor type without its prefix and suffix, such as "OPERATION_MATMUL".

    An attribute goes by the last words of its name, in any case: `adesc` or "UNIQUE_ID". A value is one
    element or a list. An element is a number, the name of a constant, a `DataType`, a `Descriptor`, a
    `Buffer` or a `Fraction`; a `np.float32` is passed as CUDNN_TYPE_FLOAT. Text is given as bytes.
    """

    def __init__(self, cudnn: Session, kind: str, **values: Any) -> None:
        self.kind = kind
        self._cudnn = cudnn
        self.ffi = cudnn.ffi
        self.pointer = cudnn.query("cudnnBackendCreateDescriptor", f"CUDNN_BACKEND_{kind}_DESCRIPTOR")
        cudnn.cleanup.callback(self.destroy)
        for name, value in values.items():
            if value is not None:
                self.set(name, value)

    def destroy(self) -> None:
        if self.pointer is not None:
            self._cudnn.cudnnBackendDestroyDescriptor(self.pointer)
            self.pointer = None

    def finalize(self) -> Descriptor:
        self._cudnn.cudnnBackendFinalize(self.pointer)
        return self

    def attribute(self, name: str) -> attributes.Attribute:
        ending = f"_{name.upper()}"
        fitting = [a for a in attributes.descriptors()[self.kind] if f"_{a.name}".endswith(ending)]
        return min(fitting, key=lambda attribute: len(attribute.name))

    def set(self, name: str, value: Any, as_type: str | None = None) -> None:
        attribute = self.attribute(name)
        elements = list(value) if isinstance(value, list | tuple | bytes) else [value]
        as_type = as_type or _type_of(elements, attribute)
        plain = value if as_type == "CHAR" else [self._plain(element, as_type) for element in elements]
        array = self.ffi.new(f"{_C_TYPES[as_type]}[{len(elements) + 1}]", plain)
        self._cudnn.cudnnBackendSetAttribute(
            self.pointer, f"CUDNN_ATTR_{attribute.name}", f"CUDNN_TYPE_{as_type}", len(elements), array
        )

    def read_into(self, name: str, as_type: str, requested: int, array: Any) -> int:
        """Calls cudnnBackendGetAttribute, and returns the count that it reports."""
        count = self.ffi.new("int64_t*", -1)
        full_name = f"CUDNN_ATTR_{self.attribute(name).name}"
        self._cudnn.cudnnBackendGetAttribute(
            self.pointer, full_name, f"CUDNN_TYPE_{as_type}", requested, count, array
        )
        return int(count[0])

    def get(self, name: str, as_type: str | None = None) -> list[Any]:
        """The elements of an attribute that holds neither text nor descriptors."""
        attribute = self.attribute(name)
        as_type = as_type or attribute.type
        most = min(attribute.count[1], _MOST_READ)
        array = self.ffi.new(f"{_C_TYPES[as_type]}[{most}]")
        elements = [array[i] for i in range(self.read_into(name, as_type, most, array))]
        return [Fraction(e.numerator, e.denominator) for e in elements] if as_type == "FRACTION" else elements

    def children(self, name: str, most: int = 1, kind: str | None = None) -> list[Descriptor]:
        found = [Descriptor(self._cudnn, kind or str(self.attribute(name).of)) for _ in range(most)]
        array = self.ffi.new("void*[]", [child.pointer for child in found])
        return found[: self.read_into(name, "BACKEND_DESCRIPTOR", most, array)]

    def json(self) -> bytes:
        size = self.read_into("JSON_REPRESENTATION", "CHAR", 0, None)
        array = self.ffi.new("char[]", size)
        self.read_into("JSON_REPRESENTATION", "CHAR", size, array)
        return bytes(self.ffi.buffer(array))

    def _plain(self, element: Any, as_type: str) -> Any:
        if isinstance(element, Descriptor):
            return element.pointer
        if isinstance(element, DataType | str):
            return getattr(self._cudnn, element if isinstance(element, str) else element.enum)
        if as_type == "FRACTION":
            return element.numerator, element.denominator
        if as_type == "VOID_PTR":
            return self.ffi.cast("void*", element.address if isinstance(element, Buffer) else element)
        return element


def _type_of(elements: list[Any], attribute: attributes.Attribute) -> str:
    if elements and isinstance(elements[0], Descriptor):
        return "BACKEND_DESCRIPTOR"
    return "FLOAT" if elements and isinstance(elements[0], np.float32) else attribute.type


def describe(cudnn: Session, kind: str, **values: Any) -> Descriptor:
    """A finalized descriptor. A value of None leaves its attribute unset."""
    return Descriptor(cudnn, kind, **values).finalize()
