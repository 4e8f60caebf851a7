"""`bad_calls.py MAJOR FUNCTION...` calls each with one bad argument at a time, and prints the faults.

Each function gets a child process, so that a crash is reported with the call that caused it. A library's path
may stand for MAJOR.
"""

import mmap
import os
import sys
import traceback

import numpy as np

import zdnn
from zdnn.locate import implemented_functions

BUFFER_BYTES = 1 << 16
DIMS = [2, 2, 2, 2]
# How to set each kind of descriptor, so that a call gets past its first checks. Others stay unset.
SETTERS = {
    "TensorDescriptor": ("cudnnSetTensor4dDescriptor", 0, 0, *DIMS),
    "FilterDescriptor": ("cudnnSetFilter4dDescriptor", 0, 0, 2, 2, 1, 1),
    "ConvolutionDescriptor": ("cudnnSetConvolution2dDescriptor", 0, 0, 1, 1, 1, 1, 1, 0),
    "PoolingDescriptor": ("cudnnSetPooling2dDescriptor", 0, 0, 1, 1, 0, 0, 1, 1),
    "ActivationDescriptor": ("cudnnSetActivationDescriptor", 1, 0, 0.0),
    "LRNDescriptor": ("cudnnSetLRNDescriptor", 1, 1.0, 0.75, 2.0),
    "OpTensorDescriptor": ("cudnnSetOpTensorDescriptor", 0, 0, 0),
    "ReduceTensorDescriptor": ("cudnnSetReduceTensorDescriptor", 0, 0, 0, 0, 0),
    "SpatialTransformerDescriptor": ("cudnnSetSpatialTransformerNdDescriptor", 0, 0, 4, DIMS),
    "CTCLossDescriptor": ("cudnnSetCTCLossDescriptor", 0),
    "RNNDescriptor": ("cudnnSetRNNDescriptor_v8", 0, 2, 2, 0, 0, 0, 0, 0, 2, 2, 2, 1, None, 1),
    "RNNDataDescriptor": ("cudnnSetRNNDataDescriptor", 0, 0, 2, 2, 2, [2, 2], None),
    "SeqDataDescriptor": ("cudnnSetSeqDataDescriptor", 0, 4, [2, 2, 1, 2], [0, 1, 2, 3], 2, [2, 2], None),
    "AttnDescriptor": ("cudnnSetAttnDescriptor", 2, 2, 1.0, 0, 0, 0, None, None, *[2] * 11),
}


class Sweep:
    def __init__(self, which):
        self.library = zdnn.Library(zdnn.library_path(int(which)) if which.isdigit() else which)
        self.api, self.ffi = self.library.api, self.library.ffi
        self.built = implemented_functions(self.api.major)
        # The children inherit a loaded oneDNN and parsed declarations.
        for c_type in self.api.handles:
            self.create(c_type)

    def create(self, c_type, is_set=True):
        """An object that is never destroyed here, since the call under test may destroy it."""
        kind, created = c_type.removeprefix("cudnn").removesuffix("_t"), self.ffi.new(f"{c_type}*")
        creator, before, after = {
            "Handle": ("cudnnCreate", [], []),
            "BackendDescriptor": (
                "cudnnBackendCreateDescriptor",
                [self.library.CUDNN_BACKEND_TENSOR_DESCRIPTOR],
                [],
            ),
            "AlgorithmPerformance": ("cudnnCreateAlgorithmPerformance", [], [1]),
            "FusedOpsConstParamPack": ("cudnnCreateFusedOpsConstParamPack", [], [0]),
            "FusedOpsVariantParamPack": ("cudnnCreateFusedOpsVariantParamPack", [], [0]),
            "FusedOpsPlan": ("cudnnCreateFusedOpsPlan", [], [0]),
            "PersistentRNNPlan": (None, [], []),
        }.get(kind, (f"cudnnCreate{kind}", [], []))
        if creator in self.built:
            getattr(self.library, creator)(*before, created, *after)
        setter, *values = SETTERS.get(kind, [None])
        if is_set and setter in self.built:
            getattr(self.library, setter)(created[0], *values)
        return created[0]

    def plausible(self, c_type):
        pointee = c_type.removeprefix("const ").removesuffix("*")
        if c_type in self.api.handles:
            return self.create(c_type)
        if c_type in self.api.enums:
            return next(iter(self.api.enums[c_type].values()))
        if c_type.endswith("*") and pointee in self.api.handles:
            return self.ffi.new(f"{pointee}[]", [self.create(pointee) for _ in range(2)])
        if c_type == "void*":
            return np.full(BUFFER_BYTES, 0xA5, np.uint8)
        if c_type == "const void*":
            return np.zeros(BUFFER_BYTES, np.uint8)
        if c_type.endswith("*") and pointee != "cudnnRuntimeTag_t":  # Which has no definition.
            return self.ffi.new(f"{pointee}[64]", [1] * 64 if pointee in ("int", "int32_t") else None)
        others = {"size_t": BUFFER_BYTES, "cudnnAlgorithm_t": [0]}
        return None if self.ffi.typeof(c_type).kind in ("pointer", "function") else others.get(c_type, 1)

    def bad_values(self, c_type):
        """Functions that make them, by name."""
        if c_type in self.api.handles:
            other = "cudnnFilterDescriptor_t" if "Tensor" in c_type else "cudnnTensorDescriptor_t"
            return {
                "NULL": lambda: None,
                "unset": lambda: self.create(c_type, is_set=False),
                "of the wrong kind": lambda: self.ffi.cast(c_type, self.create(other)),
            }
        if c_type.endswith("*"):
            return {"NULL": lambda: None}
        values = {"int": [-1, 0], "int32_t": [-1, 0], "int64_t": [-1, 0], "size_t": [0]}.get(c_type, [])
        return {
            str(value): lambda v=value: v for value in ([-1, 99999] if c_type in self.api.enums else values)
        }

    def fault(self, function, arguments, must_refuse):
        """What was wrong with the library's answer, if anything."""
        try:
            getattr(self.library, function.name)(*arguments)
        except zdnn.CudnnError as error:
            outputs = [
                a for a, param in zip(arguments, function.params, strict=True) if param.type == "void*"
            ]
            if any(output is not None and (output != 0xA5).any() for output in outputs):
                return f"changed an output: {error}"
            expected = ("BAD_PARAM",) if must_refuse else ("BAD_PARAM", "NOT_SUPPORTED", "INVALID_VALUE")
            if function.name == "cudnnFusedOpsExecute" and not must_refuse:
                expected += ("NOT_INITIALIZED",)  # The plan has not been made.
            is_orderly = error.reason and any(name in error.status_name for name in expected)
            return None if is_orderly else str(error)
        return "succeeded" if must_refuse else None

    def try_function(self, function, current_case):
        for position, param in enumerate(function.params):
            for name, make in self.bad_values(param.type).items():
                case = f"{function.name} with {param.name} {name}"
                current_case[:] = case.encode().ljust(len(current_case))
                arguments = [self.plausible(other.type) for other in function.params]
                arguments[position] = make()
                if fault := self.fault(function, arguments, must_refuse="wrong kind" in name):
                    print(f"{case}: {fault}", flush=True)

    def run(self, names):
        current_case = mmap.mmap(-1, 256)
        for name in names:
            if (child := os.fork()) == 0:
                try:
                    self.try_function(self.api.functions[name], current_case)
                except Exception:
                    print(name, traceback.format_exc(), flush=True)
                os._exit(0)
            if status := os.waitpid(child, 0)[1]:
                print(f"{current_case[:].decode().strip()}: crashed with status {status}", flush=True)
        print(f"{len(names)} functions tried")


if __name__ == "__main__":
    Sweep(sys.argv[1]).run(sys.argv[2:])
