"""Large tensors that are made on the device, and the timing of work on them, through the CUDA driver."""

from __future__ import annotations

import ctypes
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conformance.harness import FLOAT, HALF, DataType, Layout, Session, nchw
from conformance.harness.descriptors import describe
from conformance.harness.graphs import Graph, Port
from conformance.harness.memory import ALIGNMENT, CudaMemory
from zdnn import Library

Run = Callable[[], object]

TYPES = (FLOAT, HALF)
_RANDOM_VALUES = 1 << 18
_CAPTURE_THIS_THREAD = 1


@dataclass(frozen=True)
class Region:
    """A tensor in device memory, with its legacy descriptor."""

    address: int
    dims: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DataType
    desc: Any

    @property
    def size(self) -> int:
        return math.prod(self.dims) * self.dtype.size

    @property
    def arguments(self) -> tuple[Any, int]:
        return self.desc, self.address


class Arena:
    """One allocation, handed out piece by piece."""

    def __init__(self, memory: CudaMemory, size: int) -> None:
        self.start, self.size, self.used = memory.allocate(size), size, 0

    def take(self, size: int) -> int:
        address = self.start + self.used
        self.used += size + -size % ALIGNMENT
        if self.used > self.size:
            raise MemoryError(f"a case needs more than {self.size} bytes of inputs or of outputs")
        return address


class Device:
    """A handle on a stream of its own. Inputs hold normally distributed values."""

    def __init__(self, library: Library, memory: CudaMemory, arena_bytes: int) -> None:
        self.memory = memory
        self.cudnn = Session(library, memory, "bandwidth")
        self.stream = self._create("cuStreamCreate", 0)
        self.cudnn.cudnnSetStream(self.cudnn.handle, self.stream.value)
        self._events = [self._create("cuEventCreate", 0) for _ in range(2)]
        self._inputs = {dtype: self._random_arena(dtype, arena_bytes) for dtype in TYPES}
        self._outputs = Arena(memory, arena_bytes)

    def release_tensors(self) -> None:
        self.memory.call("cuStreamSynchronize", self.stream)
        self.cudnn.cleanup.close()
        for arena in (*self._inputs.values(), self._outputs):
            arena.used = 0

    def input(self, dims: Sequence[int], dtype: DataType = FLOAT, layout: Layout = nchw) -> Region:
        return self._region(self._inputs[dtype], dims, dtype, layout)

    def output(self, dims: Sequence[int], dtype: DataType = FLOAT, layout: Layout = nchw) -> Region:
        return self._region(self._outputs, dims, dtype, layout)

    def positive(self, dims: Sequence[int]) -> Region:
        """A small f32 tensor that can stand for variances, and that a call may update."""
        region = self.output(dims)
        self.memory.write(region.address, FLOAT.encode(np.full(math.prod(dims), 1.5)).view(np.uint8))
        return region

    def workspace(self, size: int) -> int:
        return self._outputs.take(size)

    def execution(self, graph: Graph) -> Run:
        plan = graph.plan()
        pack = describe(
            self.cudnn,
            "VARIANT_PACK",
            unique_ids=list(graph.pointers),
            data_pointers=list(graph.pointers.values()),
            workspace=self.workspace(plan.get("workspace_size")[0]),
        )
        return lambda: self.cudnn.cudnnBackendExecute(self.cudnn.handle, plan.pointer, pack.pointer)

    def copy_ms(self, bytes_moved: int, calls: int, rounds: int) -> float:
        """Of a copy that reads and writes this many bytes in all."""
        arguments = self._outputs.start, self._inputs[FLOAT].start, bytes_moved // 2, self.stream

        def copies() -> None:
            for _ in range(calls):
                self.memory.call("cuMemcpyDtoDAsync_v2", *arguments)

        return self._median_ms(copies, rounds) / calls

    def replayed_ms(self, run: Run, calls: int, rounds: int) -> float:
        """Of one call, among `calls` that a CUDA graph replays, so that the host's time does not count."""
        call, graph = self.memory.call, ctypes.c_void_p()
        call("cuStreamBeginCapture_v2", self.stream, _CAPTURE_THIS_THREAD)
        for _ in range(calls):
            run()
        call("cuStreamEndCapture", self.stream, ctypes.byref(graph))
        replay = self._create("cuGraphInstantiateWithFlags", graph, 0)
        ms = self._median_ms(lambda: call("cuGraphLaunch", replay, self.stream), rounds)
        call("cuGraphExecDestroy", replay)
        call("cuGraphDestroy", graph)
        return ms / calls

    def _median_ms(self, enqueue: Run, rounds: int) -> float:
        call, (start, end) = self.memory.call, self._events
        elapsed, times = ctypes.c_float(), []
        for _ in range(rounds):
            enqueue()  # Keeps the device busy while the timed work is enqueued.
            call("cuEventRecord", start, self.stream)
            enqueue()
            call("cuEventRecord", end, self.stream)
            call("cuEventSynchronize", end)
            call("cuEventElapsedTime", ctypes.byref(elapsed), start, end)
            times.append(elapsed.value)
        return statistics.median(times)

    def _create(self, function: str, *arguments: Any) -> ctypes.c_void_p:
        created = ctypes.c_void_p()
        self.memory.call(function, ctypes.byref(created), *arguments)
        return created

    def _random_arena(self, dtype: DataType, size: int) -> Arena:
        arena = Arena(self.memory, size)
        values = dtype.encode(self.cudnn.random.normal((_RANDOM_VALUES,))).view(np.uint8)[:size]
        self.memory.write(arena.start, values)
        filled = values.size
        while filled < size:
            self.memory.call("cuMemcpyDtoD_v2", arena.start + filled, arena.start, min(filled, size - filled))
            filled *= 2
        return arena

    def _region(self, arena: Arena, dims: Sequence[int], dtype: DataType, layout: Layout) -> Region:
        desc = self.cudnn.tensor_descriptor(dims, dtype, layout)
        return Region(arena.take(math.prod(dims) * dtype.size), tuple(dims), layout(dims), dtype, desc)


def port(graph: Graph, region: Region) -> Port:
    declared = graph.declare(region.dims, region.dtype, region.strides)
    graph.pointers[declared.uid] = region.address
    return declared
