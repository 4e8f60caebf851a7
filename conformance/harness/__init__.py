"""What test files import. The `cudnn` fixture is a `Session`."""

from . import strategies
from .buffers import Buffer, Tensor
from .compare import Tolerance, assert_close
from .datatypes import (
    BFLOAT16,
    DOUBLE,
    FLOAT,
    FLOAT_TYPES,
    HALF,
    INT8,
    INT32,
    INT64,
    UINT8,
    Array,
    DataType,
)
from .gradients import assert_gradient
from .layouts import Layout, Strided, mirrored, nchw, nhwc, pitched
from .session import Session

__all__ = [
    "BFLOAT16",
    "DOUBLE",
    "FLOAT",
    "FLOAT_TYPES",
    "HALF",
    "INT8",
    "INT32",
    "INT64",
    "UINT8",
    "Array",
    "Buffer",
    "DataType",
    "Layout",
    "Session",
    "Strided",
    "Tensor",
    "Tolerance",
    "assert_close",
    "assert_gradient",
    "mirrored",
    "nchw",
    "nhwc",
    "pitched",
    "strategies",
]
