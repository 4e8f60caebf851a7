"""Calls the cuBLAS and cuBLASLt of `--host-cuda` on NumPy arrays."""

import ctypes
from ctypes import c_int32, c_int64, c_void_p
from dataclasses import dataclass

import numpy as np

from zdnn import library_dir

SUCCESS, NOT_INITIALIZED, INVALID_VALUE, NOT_SUPPORTED = 0, 1, 7, 15
# cudaDataType and cublasComputeType_t, by the names that these tests use.
TYPES = {"f32": 0, "f64": 1, "f16": 2, "i8": 3, "i32": 10, "bf16": 14}
COMPUTE_TYPES = {"f16": 64, "f32": 68, "f64": 70, "i32": 72}
_STORAGE = {"f32": "f4", "f64": "f8", "f16": "f2", "i8": "i1", "i32": "i4", "bf16": "u2"}


def encoded(values, kind):
    """The values must be exact in the type."""
    if kind == "bf16":
        return (np.asarray(values, np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return np.asarray(values).astype(_STORAGE[kind])


def decoded(stored, kind):
    return ((stored.astype(np.uint32) << 16).view(np.float32) if kind == "bf16" else stored).astype(
        np.float64
    )


@dataclass
class Matrices:
    """A batch of column-major matrices, with a gap after each column and each matrix."""

    kind: str
    memory: np.ndarray
    rows: int
    columns: int

    @classmethod
    def of(cls, values, kind):
        batch, rows, columns = values.shape
        memory = np.full((batch, columns + 1, rows + 3), 99.0)
        memory[:, :columns, :rows] = values.transpose(0, 2, 1)
        return cls(kind, encoded(memory, kind), rows, columns)

    @property
    def ld(self):
        return self.memory.shape[2]

    @property
    def stride(self):
        return c_int64(self.memory[0].size)

    def pointers(self):
        return np.array([matrix.ctypes.data for matrix in self.memory], np.uint64)

    def values(self):
        """Also checks that the gaps were not written."""
        whole = decoded(self.memory, self.kind)
        assert (whole[:, self.columns :] == 99).all() and (whole[:, :, self.rows :] == 99).all()
        return whole[:, : self.columns, : self.rows].transpose(0, 2, 1)


class Blas:
    def __init__(self, name, major=12):
        # By its path, or a real driver on LD_LIBRARY_PATH would serve in its place.
        ctypes.CDLL(library_dir() / "hostcuda/libcuda.so.1")
        self._library = ctypes.CDLL(library_dir() / "hostcuda" / f"lib{name}.so.{major}")
        self._prefix = name
        self.handle = self.create("Create" if name == "cublasLt" else "Create_v2")

    def status(self, function, *arguments):
        integer = c_int64 if function.endswith("_64") else c_int32

        def convert(value):
            if isinstance(value, np.ndarray):
                return c_void_p(value.ctypes.data)
            return integer(value) if isinstance(value, int) else value

        return getattr(self._library, self._prefix + function)(*map(convert, arguments))

    def __call__(self, function, *arguments):
        assert self.status(function, *arguments) == SUCCESS

    def create(self, function, *arguments):
        made = c_void_p()
        self(function, ctypes.byref(made), *arguments)
        return made


def small_integers(seed, *shape):
    """Their products and short sums are exact in every type."""
    return np.random.default_rng(seed).integers(-2, 3, shape).astype(np.float64)
