"""The demo gives PyTorch's answer on Windows too."""

import sys
from pathlib import Path

import numpy as np
from huggingface_hub import constants

from windows import wine

from .places import ROOT

sys.path.append(str(ROOT / "examples"))

import classify


def test_demo_agrees_with_pytorch(tmp_path):
    # Linux downloads the model, and the demo finds it in the same cache.
    classify.download(classify.MODEL, "model.safetensors")
    classify.download(classify.CLASS_NAMES, "config.json")
    settings = {"HF_HUB_CACHE": Path(constants.HF_HUB_CACHE), "HF_HUB_OFFLINE": "1", "PYTHONPATH": ROOT}
    logits = tmp_path / "logits.txt"
    output = wine.output_of(wine.python(), ROOT / "examples/classify.py", "--logits", logits, **settings)
    expected = np.loadtxt(ROOT / "tests/demo_logits.txt").ravel()
    assert np.abs(np.loadtxt(logits) - expected).max() <= 1e-3
    assert "cat" in output.splitlines()[1] and "zdnn_dnnl.dll" in output
