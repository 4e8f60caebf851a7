"""Installs the Intel GPU engine: oneDNN's SYCL build, and zdnn's module that is compiled against it."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from zdnn.locate import library_dir

MODULE = "libzdnn_sycl.so"
REQUIREMENTS = ("onednn==2026.1.0", "onednn-devel==2026.1.0", "dpcpp-cpp-rt==2026.2.1")
# libdnnl.so.3 has no run path and opens OpenCL by name, so the module brings in what it will ask for.
_LIBRARIES = ("libsycl.so", "libOpenCL.so.1", "libtbb.so.12", "libsvml.so", "libimf.so", "libintlc.so.5")


class InstallError(RuntimeError):
    """The engine could not be installed."""


def engine_dir() -> Path:
    """Where the library looks for the engine: ZDNN_GPU_DIR, or else the folder `gpu` beside itself."""
    return Path(os.environ.get("ZDNN_GPU_DIR", "").strip() or library_dir() / "gpu")


def install(folder: Path) -> None:
    """Brings the engine in `folder` up to date. It does nothing if that is so already."""
    import fcntl  # Windows lacks it, and imports this module for engine_dir.

    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        raise InstallError(f"there is no C++ compiler '{compiler[0]}': install the package g++, or set CXX")
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    sources = library_dir().parent / "share" / "sycl"
    wanted = " ".join(REQUIREMENTS)
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources.iterdir()))).hexdigest()
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _update(folder / "runtime", wanted, _download)
        _update(folder / MODULE, f"{wanted} {digest}", lambda module: _compile(compiler, sources, module))


def _update(product: Path, version: str, make: Callable[[Path], None]) -> None:
    """Makes `product` unless its stamp shows that this version of it was finished."""
    stamp = product.with_name(f"{product.name}.version")
    if product.exists() and stamp.exists() and stamp.read_text() == version:
        return
    stamp.unlink(missing_ok=True)
    make(product)
    stamp.write_text(version)


def _download(runtime: Path) -> None:
    print(f"Installing Intel's runtime (2 GB, partly under Intel's own licence) in {runtime}", flush=True)
    shutil.rmtree(runtime, ignore_errors=True)
    options = ["--quiet", "--ignore-installed", "--no-warn-script-location", "--disable-pip-version-check"]
    _run("pip", [sys.executable, "-m", "pip", "install", *options, "--prefix", str(runtime), *REQUIREMENTS])
    # Debian's own Python puts "local" between the prefix and the files.
    for name in ("lib", "include"):
        if not (runtime / name).exists():
            (runtime / name).symlink_to(Path("local", name))


def _compile(compiler: Sequence[str], sources: Path, module: Path) -> None:
    print(f"Compiling {module}", flush=True)
    runtime = module.parent / "runtime"
    # A running program keeps the file that it has mapped.
    unfinished = module.with_suffix(".new")
    flags = ["-std=c++17", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra"]
    flags += ["-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING", "-isystem", str(runtime / "include")]
    # Unlike RUNPATH, the older RPATH also serves the dependencies of these libraries.
    link = [f"-L{runtime / 'lib'}", "-Wl,--disable-new-dtags,-rpath,$ORIGIN/runtime/lib,--no-as-needed"]
    link += [f"-l:{name}" for name in _LIBRARIES]
    _run(
        "the compiler", [*compiler, *flags, str(sources / "module.cpp"), "-o", str(unfinished), *link, "-ldl"]
    )
    unfinished.replace(module)


def _run(what: str, command: Sequence[str]) -> None:
    if status := subprocess.run(command, check=False).returncode:
        raise InstallError(f"{what} failed with status {status}: {shlex.join(command)}")
