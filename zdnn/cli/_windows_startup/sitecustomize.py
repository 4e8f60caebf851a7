"""`zdnn run` on Windows puts this folder first on PYTHONPATH, so that every Python starts with this file.

Python does not look for DLLs on PATH, and PyTorch loads its own copies by their paths. But an import by name
binds to the first loaded DLL of that name, so zdnn's are loaded before anything else.
"""

import ctypes
import importlib.machinery
import importlib.util
import os
import sys


def _load_the_dlls() -> None:
    for name in ("cudnn64_9.dll", "cudnn64_8.dll"):
        ctypes.CDLL(os.path.join(os.environ["ZDNN_REDIRECT"], name))


def _run_the_file_that_this_one_hides() -> None:
    here = os.path.normcase(os.path.dirname(__file__))
    others = [folder for folder in sys.path if os.path.normcase(folder) != here]
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if hidden and hidden.loader:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(hidden)
        hidden.loader.exec_module(module)


try:
    _load_the_dlls()
finally:
    _run_the_file_that_this_one_hides()
