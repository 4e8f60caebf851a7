"""Devices, contexts and command lists. Each shows its Level Zero handle as the integer `handle`."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from zdnn.level_zero import _api

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

_INTEL = 0x8086
_ALIGNMENT = 256


@dataclass(frozen=True)
class Device:
    name: str
    device_id: int  # On the PCI bus.
    integrated: bool
    handle: int
    driver: int


def devices() -> list[Device]:
    """Intel's GPUs, numbered as by ZDNN_DEVICE=gpu:N. Raises LevelZeroError if there is no loader."""
    try:
        _api.call("zeInit", _api.INIT_GPU_ONLY)
    except _api.LevelZeroError as error:
        if error.result != _api.UNINITIALIZED:
            raise
        return []
    found = []
    for driver in _api.enumerate_handles("zeDriverGet"):
        for handle in _api.enumerate_handles("zeDeviceGet", driver):
            facts = _api.DeviceProperties()
            _api.call("zeDeviceGetProperties", handle, facts)
            if facts.vendor_id == _INTEL and facts.type == _api.DEVICE_GPU:
                integrated = bool(facts.flags & _api.DEVICE_INTEGRATED)
                found.append(Device(facts.name.decode(), facts.device_id, integrated, handle, driver))
    return found


class Context:
    """A context for one device. Closing it closes its command lists and frees its memory."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._handle = _api.create("zeContextCreate", device.driver, _api.ContextDescriptor())
        self._lists: list[CommandList] = []
        self._addresses: set[int] = set()

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def handle(self) -> int:
        return _open(self._handle, "context")

    def command_list(self) -> CommandList:
        """A new in-order immediate command list."""
        self._lists.append(CommandList(self))
        return self._lists[-1]

    def allocate(self, size: int, kind: Literal["device", "host", "shared"] = "device") -> int:
        """The address of `size` bytes of USM, aligned to 256 bytes."""
        if (size := operator.index(size)) <= 0:
            raise ValueError(f"the size is {size}; it must be positive")
        on_device, on_host = _api.DeviceMemoryDescriptor(), _api.HostMemoryDescriptor()
        calls = {
            "device": ("zeMemAllocDevice", [on_device, size, _ALIGNMENT, self.device.handle]),
            "host": ("zeMemAllocHost", [on_host, size, _ALIGNMENT]),
            "shared": ("zeMemAllocShared", [on_device, on_host, size, _ALIGNMENT, self.device.handle]),
        }
        if kind not in calls:
            raise ValueError(f"the kind is {kind!r}; it must be one of: {', '.join(calls)}")
        function, arguments = calls[kind]
        address = _api.create(function, self.handle, *arguments)
        self._addresses.add(address)
        return address

    def free(self, address: int) -> None:
        """Frees memory that no command list is still using."""
        if address not in self._addresses:
            raise ValueError(f"{address:#x} is not an allocation of this context")
        self._addresses.remove(address)
        _api.call("zeMemFree", self.handle, int(address))

    def close(self) -> None:
        if not self._handle:
            return
        for commands in self._lists:
            commands.close()
        for address in list(self._addresses):
            self.free(address)
        _api.call("zeContextDestroy", self._handle)
        self._handle = 0


class CommandList:
    """An in-order immediate command list, as zdnn.h takes it. `Context.command_list` makes one."""

    def __init__(self, context: Context) -> None:
        self.context = context
        mode = _api.QueueDescriptor(flags=_api.QUEUE_IN_ORDER, mode=_api.QUEUE_ASYNCHRONOUS)
        self._handle = _api.create(
            "zeCommandListCreateImmediate", context.handle, context.device.handle, mode
        )

    @property
    def handle(self) -> int:
        return _open(self._handle, "command list")

    def copy(self, to: int, source: int, size: int) -> None:
        """Enqueues a copy between any two addresses, which must stay valid until it has run."""
        if size < 0:
            raise ValueError(f"the size is {size}; it must not be negative")
        if size:
            _api.call(
                "zeCommandListAppendMemoryCopy", self.handle, int(to), int(source), int(size), None, 0, None
            )

    def write(self, address: int, array: NDArray[Any]) -> None:
        """Copies an array's elements to `address` in row-major order, and waits."""
        packed = array if array.flags.c_contiguous else array.copy(order="C")
        self.copy(address, packed.ctypes.data, packed.nbytes)
        self.synchronize()

    def read(self, address: int, shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """A row-major array of what is at `address` after the work enqueued so far."""
        import numpy as np

        array = np.empty(shape, dtype)
        self.copy(array.ctypes.data, address, array.nbytes)
        self.synchronize()
        return array

    def synchronize(self) -> None:
        _api.call("zeCommandListHostSynchronize", self.handle, _api.FOREVER)

    def close(self) -> None:
        """Waits for the list and destroys it. Unbind it from zdnn first."""
        if self._handle:
            self.synchronize()
            _api.call("zeCommandListDestroy", self._handle)
            self._handle = 0


def _open(handle: int, what: str) -> int:
    if not handle:
        raise ValueError(f"the {what} is closed")
    return handle
