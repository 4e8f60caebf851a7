"""`python -m windows.package FOLDER` packs build/windows as a zip and as a wheel."""

from __future__ import annotations

import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from windows.assemble import ROOT, SHIPPED
from windows.downloads import run
from zdnn import __version__
from zdnn.cli._installation import runtime_files

_TAG = "py3-none-win_amd64"
_WHEEL = f"Wheel-Version: 1.0\nGenerator: zdnn\nRoot-Is-Purelib: false\nTag: {_TAG}\n"
_COMMANDS = "[console_scripts]\nzdnn = zdnn.cli:main\n"
_WRITE_METADATA = "import sys, scikit_build_core.build as b; b.prepare_metadata_for_build_wheel(sys.argv[1])"


def _files(prefix: str, folder: Path, pattern: str = "**/*") -> dict[str, Path]:
    paths = (path for path in folder.glob(pattern) if path.is_file() and "__pycache__" not in path.parts)
    return {f"{prefix}/{path.relative_to(folder).as_posix()}": path for path in paths}


def build_zip(folder: Path) -> Path:
    """It has the layout of NVIDIA's archives: bin, include and lib/x64."""
    files = {
        **{f"bin/{name}": path for name, path in runtime_files(SHIPPED).items()},
        **_files("include", ROOT / "build/include"),
        **_files("lib/x64", SHIPPED, "*.lib"),
        **_files("licenses", SHIPPED / "licenses"),
        "README.md": ROOT / "docs/windows.md",
    }
    path = folder / f"zdnn-{__version__}-win64.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, source in sorted(files.items()):
            archive.write(source, f"{path.stem}/{name}")
    return path


def build_wheel(folder: Path) -> Path:
    files = {
        **_files("zdnn", ROOT / "zdnn"),
        **_files("zdnn/api_spec", ROOT / "api_spec", "*.json"),
        **_files("zdnn/include", ROOT / "build/include"),
        **_files("zdnn/lib", SHIPPED),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, Path(scratch, name))
        run(sys.executable, "-c", _WRITE_METADATA, scratch, cwd=ROOT)
        metadata = Path(scratch, f"zdnn-{__version__}.dist-info")
        (metadata / "WHEEL").write_text(_WHEEL)
        (metadata / "entry_points.txt").write_text(_COMMANDS)
        (metadata / "licenses").mkdir(exist_ok=True)
        shutil.copy(ROOT / "LICENSE", metadata / "licenses")
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, scratch)
    return folder / f"zdnn-{__version__}-{_TAG}.whl"


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    print(build_zip(folder), build_wheel(folder), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
