"""What a cached call costs, on a convolution so small that nothing else shows. The loops are in C."""

import ctypes

import pytest

from .convolutions import Convolution, Layer, peer_library

CALLS = 2000
LAYER = Layer("tiny", dimensions=2, batch=1, channels=8, filters=8, size=1, window=1)


@pytest.mark.parametrize("api", ["legacy", "backend"])
def test_cached_call(race, api):
    peer = peer_library()
    conv = ctypes.c_void_p(peer.cudnn_conv_create(LAYER.channels))
    run = getattr(peer, f"cudnn_conv_run_{api}")
    assert run(conv, 1) == 0
    raw = Convolution(LAYER, "NHWC")
    peers = {
        "oneDNN's reorder and kernel": raw.on_onednn(with_reorder=True, calls=CALLS),
        "oneDNN's kernel alone": raw.on_onednn(calls=CALLS),
    }
    race("A cached call", lambda: run(conv, CALLS), peers, calls=CALLS)
