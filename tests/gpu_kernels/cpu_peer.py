"""For results that must be the same on the CPU's engine."""

from contextlib import contextmanager

import pytest


@contextmanager
def on_the_cpu(cudnn):
    """Within it the session's handle is one of the CPU's engine, which stages the same buffers."""
    device_handle = cudnn.handle
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZDNN_DEVICE", "cpu")
        patch.setattr(cudnn, "may_stage", True)
        patch.setattr(cudnn, "steps", [])
        del vars(cudnn)["handle"]
        try:
            yield
            assert cudnn.steps and not cudnn.kernels
        finally:
            vars(cudnn)["handle"] = device_handle
