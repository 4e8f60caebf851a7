"""Host memory in which a read just outside a buffer is a segmentation fault."""

import ctypes
import mmap
import random
from dataclasses import dataclass

import numpy as np

from conformance.harness.buffers import GUARD

_libc = ctypes.CDLL(None, use_errno=True)
_FENCE = 16 * mmap.PAGESIZE
_NO_ACCESS = 0


@dataclass
class _Block:
    mapping: mmap.mmap
    reachable: range
    """The addresses that are mapped. One guard band lies outside them."""
    hidden_band: np.ndarray


class FencedMemory:
    """A `Memory` for the harness's buffers, which have a guard band at each end.

    One band of each buffer falls into unmapped pages, which the contents then touch. It is kept aside.
    """

    def __init__(self, share_fenced_in_front=0.2):
        """Reads past the last element are the commoner fault."""
        self._share_fenced_in_front = share_fenced_in_front
        self.random = random.Random(0)
        """Decides which end."""
        self._blocks = {}

    def allocate(self, size):
        room = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        mapping = mmap.mmap(-1, room + 2 * _FENCE, mmap.MAP_PRIVATE)
        first = ctypes.addressof(ctypes.c_char.from_buffer(mapping)) + _FENCE
        for fence in (first - _FENCE, first + room):
            if _libc.mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(_FENCE), _NO_ACCESS):
                raise OSError(ctypes.get_errno(), "mprotect")
        in_front = self.random.random() < self._share_fenced_in_front
        address = first - GUARD if in_front else first + room + GUARD - size
        self._blocks[address] = _Block(mapping, range(first, first + room), np.zeros(GUARD, np.uint8))
        return address

    def free(self, address):
        self._blocks.pop(address).mapping.close()

    def write(self, address, data):
        block = self._blocks.get(address)
        if block is None:  # The contents alone, which start after the first band.
            ctypes.memmove(address, data.ctypes.data, data.size)
            return
        mapped, hidden = _parts(block, address, data.size)
        block.hidden_band[:] = data[hidden]
        ctypes.memmove(address + mapped.start, data[mapped].ctypes.data, data[mapped].size)

    def read(self, address, size):
        block, data = self._blocks[address], np.empty(size, np.uint8)
        mapped, hidden = _parts(block, address, size)
        data[hidden] = block.hidden_band
        ctypes.memmove(data[mapped].ctypes.data, address + mapped.start, data[mapped].size)
        return data


def _parts(block, address, size):
    """Of a whole buffer's bytes: those that are mapped, and the hidden band."""
    if address in block.reachable:
        return slice(0, size - GUARD), slice(size - GUARD, size)
    return slice(GUARD, size), slice(0, GUARD)
