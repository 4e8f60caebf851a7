"""The `cudnn` fixture: buffers, calls and checks for one test."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from zdnn import CudnnError, Library

from . import recordings
from .buffers import Buffer, Tensor
from .calls import Caller, category
from .compare import Tolerance, assert_close, assert_within
from .datatypes import FLOAT, Array, DataType
from .layouts import Layout, nchw
from .memory import Memory
from .recordings import Answer, Tape
from .values import Values

_AnyBuffer = TypeVar("_AnyBuffer", bound=Buffer)
_UNWRITTEN_INTEGER = 90


class Session(Caller):
    """`name` seeds `random`. Without a `tape`, results are held to their references alone."""

    def __init__(self, library: Library, memory: Memory, name: str, tape: Tape | None = None) -> None:
        super().__init__(library)
        self.memory = memory
        self.name = name
        self.tape = tape
        self.random = Values(name)
        self.worst_error = 0.0
        self.first_type = self.checked_type = ""
        self.read_every_output = True
        self.lacks_an_answer = False
        self.disagreements: list[str] = []
        """Checks that failed while recording, which carries on to keep the later answers."""
        self._buffers: list[Buffer] = []
        self._expects_refusal = False

    def input(
        self,
        values: ArrayLike,
        dtype: DataType = FLOAT,
        layout: Layout | Sequence[int] = nchw,
        offset: int = 0,
    ) -> Tensor:
        """A tensor that must not change. `offset` elements misalign it."""
        return self._tensor(np.asarray(values), dtype, layout, offset, writable=False)

    def inout(
        self,
        values: ArrayLike,
        dtype: DataType = FLOAT,
        layout: Layout | Sequence[int] = nchw,
        offset: int = 0,
    ) -> Tensor:
        """A tensor that the library reads and overwrites."""
        return self._tensor(np.asarray(values), dtype, layout, offset, writable=True)

    def output(
        self,
        dims: Sequence[int],
        dtype: DataType = FLOAT,
        layout: Layout | Sequence[int] = nchw,
        beta: float = 0.0,
        offset: int = 0,
    ) -> Tensor:
        """A tensor of NaN or, if `beta` will blend it in, of small whole numbers."""
        unwritten = np.nan if dtype.is_float else _UNWRITTEN_INTEGER
        prior = self.random.integers(dims) if beta else np.full(dims, unwritten)
        return self.inout(prior, dtype, layout, offset)

    def workspace(self, size: int) -> Buffer:
        """Opaque bytes: a workspace, a reserve space, dropout states."""
        return self._watch(Buffer(self.memory, size, writable=True))

    def tensor_descriptor(
        self, dims: Sequence[int], dtype: DataType = FLOAT, layout: Layout | Sequence[int] = nchw
    ) -> Any:
        strides = layout(dims) if callable(layout) else layout
        desc = self.create("TensorDescriptor")
        self.cudnnSetTensorNdDescriptor(desc, dtype.enum, len(dims), list(dims), list(strides))
        return desc

    def check(
        self, output: Tensor, expected: ArrayLike | None, recorded: bool = True, **tolerance: Any
    ) -> None:
        """Hold an output to its reference (None: there is none) and to NVIDIA's answer.

        Other keywords are the fields of `Tolerance`. Pass `recorded=False` where NVIDIA's answer
        may differ by design.
        """
        actual, dtype, limits = output.read(), output.dtype, Tolerance(**tolerance)
        self.checked_type = self.checked_type or str(dtype)
        question = f"{dtype}{list(output.dims)} after {self.random.drawn} draws"
        nvidia = self._exchange(recorded, question, output=recordings.pack(actual, dtype))
        self.lacks_an_answer |= expected is None and nvidia is None and not self._is_recording
        # NVIDIA's kernels often round to the output type before they blend.
        lenient = replace(limits, through=limits.through or dtype)
        if expected is not None:
            with self._judging():
                strictness = lenient if self._is_recording else limits
                error = assert_close(actual, expected, dtype, strictness, str(output))
                self.worst_error = max(self.worst_error, error)
        if nvidia is not None:
            allowed = limits.allowed(actual, dtype) + lenient.allowed(actual, dtype)
            assert_within(
                recordings.sample(actual),
                recordings.unpack(nvidia["output"], dtype),
                recordings.sample(allowed),
                f"{output}, sampled, against NVIDIA's recording",
            )

    def check_value(self, actual: Any, expected: Any = None) -> None:
        """Like `check`, for what getters return: numbers, strings and lists of them."""
        plain = _plain(actual)
        nvidia = self._exchange(True, "value", value=plain)
        self.lacks_an_answer |= expected is None and nvidia is None and not self._is_recording
        with self._judging():
            assert expected is None or plain == _plain(expected), f"got {plain}, not {expected}"
        assert nvidia is None or plain == nvidia["value"], f"got {plain}; NVIDIA's is {nvidia}"

    @contextmanager
    def refused(
        self, status: str | None = "BAD_PARAM", naming: str | re.Pattern[str] = "", recorded: bool = True
    ) -> Iterator[None]:
        """A call in the block must fail, change no buffer and give a reason that holds `naming`.

        Its status must be in the category `status` (None: any) and in that of NVIDIA's.
        """
        refusal = CudnnError("", 0, "SUCCESS", "")
        self._expects_refusal = True
        try:
            yield
        except CudnnError as raised:
            refusal = raised
        finally:
            self._expects_refusal = False
        nvidia = self._exchange(recorded, "status", status=refusal.status_name, of=refusal.function)
        with self._judging():
            assert refusal.status, "the bad call succeeded"
            assert status in (None, category(refusal.status_name)), str(refusal)
        if nvidia is not None:
            agrees = category(nvidia["status"]) == category(refusal.status_name)
            assert agrees, f"{refusal}; NVIDIA's library answers {nvidia['status']}"
        if self.is_zdnn:
            assert refusal.reason, f"{refusal.function} gave no reason"
            named = (
                naming.search(refusal.reason) if isinstance(naming, re.Pattern) else naming in refusal.reason
            )
            assert named, f"the reason does not name {naming}: {refusal}"

    def call(self, name: str, *arguments: Any) -> Any:
        watched = self._buffers if self._expects_refusal else []
        before = [(buffer, buffer.snapshot()) for buffer in watched]
        try:
            return super().call(name, *arguments)
        except CudnnError as refusal:
            for buffer, snapshot in before:
                assert np.array_equal(buffer.snapshot(), snapshot), f"{refusal}; {buffer} changed"
            raise

    def run(self, body: Callable[[], Any]) -> Any:
        """Run a test or one hypothesis example, then inspect and release what it made."""
        self.random = Values(self.name)
        try:
            with self.cleanup:
                result = body()
                self._inspect_buffers()
                return result
        finally:
            self._buffers.clear()

    def _inspect_buffers(self) -> None:
        for buffer in self._buffers:
            buffer.verify()
            if isinstance(buffer, Tensor) and buffer.writable and not buffer.was_read:
                self.read_every_output = False

    def _tensor(
        self,
        values: Array,
        dtype: DataType,
        layout: Layout | Sequence[int],
        offset: int,
        writable: bool,
    ) -> Tensor:
        strides = layout(values.shape) if callable(layout) else layout
        self.first_type = self.first_type or str(dtype)
        tensor = Tensor(self.memory, values, dtype, strides, writable, self._describe, offset)
        return self._watch(tensor)

    def _describe(self, tensor: Tensor) -> Any:
        return self.tensor_descriptor(tensor.dims, tensor.dtype, tensor.strides)

    def _watch(self, buffer: _AnyBuffer) -> _AnyBuffer:
        self._buffers.append(buffer)
        self.cleanup.callback(buffer.free)
        return buffer

    def _exchange(self, recorded: bool, question: str, **answer: Any) -> Answer | None:
        return self.tape.exchange(question, **answer) if self.tape and recorded else None

    @property
    def _is_recording(self) -> bool:
        return self.tape is not None and self.tape.is_recording

    @contextmanager
    def _judging(self) -> Iterator[None]:
        try:
            yield
        except AssertionError as failure:
            if not self._is_recording:
                raise
            self.disagreements.append(str(failure))


def _plain(value: Any) -> Any:
    """The value as JSON would give it back."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
