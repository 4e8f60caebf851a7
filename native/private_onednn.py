"""`private_onednn.py LIBRARY FOLDER NM` copies libdnnl.so.3 there, made fit for any host program.

It prints the definitions that providers/onednn/kernel_store.cpp needs, as a CMake list.
"""

import subprocess
import sys
from pathlib import Path

# Names in the dynamic string table, which comes before any other mention of them.
RENAMED = {
    # The loader answers a request for libdnnl.so.3 with any loaded library that has that soname. A program
    # that loaded its own, newer oneDNN after zdnn's would get zdnn's instead, and miss its symbols.
    b"libdnnl.so.3\0": b"libzdnl.so.3\0",
    # oneDNN destroys its lists of kernels at exit, while the program's other threads and later exit handlers
    # may still call cuDNN. So its destructors are handed to a function that does nothing with them. The rest
    # of the name stays, since the linker may have let `exit` share it.
    b"__cxa_atexit\0": b"abs\0a_atexit\0",
}
NOTICE = """zdnn has changed two names in this copy of oneDNN's dynamic string table. Its soname is
libzdnl.so.3, and it does not import __cxa_atexit, so that its static objects are never destroyed.
"""


KERNEL_SET = "_ZN4dnnl4impl3cpu3x6417brgemm_containers25brgemm_kernel_container_t4set_E"
PAGE_BYTES, WORD_BYTES = 4096, 8


def offsets(library: Path, nm: Path) -> dict[str, int]:
    """Places in the loaded library, from its base address."""
    listing = subprocess.run([nm, "--defined-only", library], capture_output=True, text=True, check=True)
    symbols = {line.split()[2]: int(line.split()[0], 16) for line in listing.stdout.splitlines()}
    # The loader fills the page in which the data ends with zeros, and nothing uses the rest of it.
    spare = -(-symbols["_end"] // WORD_BYTES) * WORD_BYTES
    if spare % PAGE_BYTES == 0:
        sys.exit(f"{library} has no spare word after its data")
    return {"KERNELS": symbols[KERNEL_SET], "VERSION": symbols["dnnl_version"], "SPARE": spare}


def main(library: Path, folder: Path, nm: Path) -> None:
    contents = library.read_bytes()
    for old, new in RENAMED.items():
        contents = contents.replace(old, new, 1)
    copy = folder / library.name
    if not copy.exists() or copy.read_bytes() != contents:
        copy.unlink(missing_ok=True)  # A running program may have it mapped.
        copy.write_bytes(contents)
    (folder / "NOTICE").write_text(NOTICE)
    print(";".join(f"ZDNN_ONEDNN_{name}_OFFSET={offset}" for name, offset in offsets(library, nm).items()))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
