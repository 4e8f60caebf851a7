"""Builds small programs and libraries, and runs the `zdnn` command."""

import os
import subprocess
import sys

from zdnn import library_dir
from zdnn.codegen.spec import load_major

ZDNN = [sys.executable, "-m", "zdnn"]

# What a stand-in for another vendor's cuDNN reports, and what zdnn does.
DECOY_VERSION = 1
VERSIONS = {
    major: sum(
        scale * part for scale, part in zip((thousands, 100, 1), load_major(major).version, strict=True)
    )
    for major, thousands in ((8, 1000), (9, 10000))
}

PRINT_VERSION = """
#include <stdio.h>
size_t cudnnGetVersion(void);
int main(void) { printf("%zu", cudnnGetVersion()); }
"""

DLOPEN_AND_PRINT_VERSIONS = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** names) {
  for (int i = 1; i < count; ++i) {
    void* library = dlopen(names[i], RTLD_NOW);
    if (!library) return fputs(dlerror(), stderr), 1;
    printf("%zu ", ((size_t (*)(void))dlsym(library, "cudnnGetVersion"))());
  }
}
"""


def zdnn(*arguments, environment=None, **options):
    variables = {**os.environ, **{name: str(value) for name, value in (environment or {}).items()}}
    command = [*ZDNN, *map(str, arguments)]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120, **options)


def output_of(*arguments, **options):
    result = zdnn(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def build(path, source, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-xc", "-", "-xnone", "-o", path, "-Wl,--no-as-needed", *flags, "-ldl"]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def build_library(path, source, *flags):
    return build(path, source, "-shared", "-fPIC", f"-Wl,-soname,{path.name}", *flags)


def build_decoy(path, symbol_version="libcudnn.so.9", functions=("cudnnGetVersion",)):
    """Another vendor's cuDNN, with versioned symbols like NVIDIA's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    script = path.with_name("decoy.map")
    script.write_text(f"{symbol_version} {{ global: cudnn*; }};")
    source = "".join(f"unsigned long {name}(void) {{ return {DECOY_VERSION}; }}\n" for name in functions)
    return build_library(path, source, f"-Wl,--version-script={script}")


def rpath(folder):
    """The old kind of run path, which comes before LD_LIBRARY_PATH."""
    return f"-Wl,--disable-new-dtags,-rpath,{folder}"


def host_cuda_library(name):
    return library_dir() / "hostcuda" / name
