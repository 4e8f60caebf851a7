"""Level Zero through ctypes: devices, unified shared memory (USM) and immediate command lists."""

from zdnn.level_zero._api import LevelZeroError
from zdnn.level_zero._binding import bind_handle, bind_stream
from zdnn.level_zero._objects import CommandList, Context, Device, devices

__all__ = ["CommandList", "Context", "Device", "LevelZeroError", "bind_handle", "bind_stream", "devices"]
