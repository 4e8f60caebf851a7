"""Edits and loads the JSON form of plans."""

import json

from ..harness.descriptors import describe


def restored(cudnn, text):
    return describe(cudnn, "EXECUTION_PLAN", handle=cudnn.handle, json_representation=text)


def edited(text, **changes):
    return json.dumps({**json.loads(text), **changes}).encode()


def checksum(content):
    value = 0xCBF29CE484222325
    for byte in json.dumps(content, separators=(",", ":"), sort_keys=True).encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return str(value)
