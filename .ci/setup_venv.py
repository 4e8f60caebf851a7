"""Installs the requirements into the running virtual environment, and links the checkout to it."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PYTHON_SCRIPT = '#!/bin/sh\nexec "${0%/*}/python" -m zdnn "$@"\n'


def main() -> None:
    checkout = Path(__file__).absolute().parent.parent
    project = tomllib.loads((checkout / "pyproject.toml").read_text())
    requirements = [
        *project["build-system"]["requires"],
        *project["project"]["dependencies"],
        *project["dependency-groups"]["dev"],
    ]
    print(f"Installing {len(requirements)} requirements into {sys.prefix}", flush=True)
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *requirements], check=True)

    packages = Path(sysconfig.get_path("purelib"))
    (packages / "zdnn.pth").write_text(os.path.relpath(checkout, packages) + "\n")
    script = Path(sysconfig.get_path("scripts"), "zdnn-python")
    script.write_text(PYTHON_SCRIPT)
    script.chmod(0o755)
    subprocess.run(["cc", "-o", script.with_name("zdnn"), checkout / "native/loader/launcher.c"], check=True)


if __name__ == "__main__":
    main()
