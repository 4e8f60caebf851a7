"""Fails unless every kernel that ships is in the emulated driver's log of launches."""

import sys
from pathlib import Path

from zdnn import library_dir

if __name__ == "__main__":
    modules = (library_dir() / "kernels").glob("*.ptx")
    shipped = {module.stem for module in modules if ".entry" in module.read_text()}
    if missed := shipped - set(Path(sys.argv[1]).read_text().split()):
        sys.exit(f"No test launched these kernels: {', '.join(sorted(missed))}")
    print(f"All {len(shipped)} kernels were launched.")
