"""What the DLLs export and import, and programs that link to them."""

import importlib.resources

import pefile
import pytest
from elftools.elf.elffile import ELFFile

from windows import wine
from windows.downloads import run
from zdnn import library_path
from zdnn.codegen import spec
from zdnn.codegen.linking import SUB_LIBRARIES

from .places import EDGES, ROOT, SHIPPED, assert_found_the_edges, dll

SUB_LIBRARY_FILES = [
    (f"cudnn_{part}64_{major}.dll", major) for major, parts in SUB_LIBRARIES.items() for part in parts
]
CLANGS_HEADERS = importlib.resources.files("ziglang") / "lib/include"
WINDOWS_AND_ITS_RUNTIME = (
    *("kernel32.dll", "ntdll.dll", "api-ms-win-crt-"),
    *("msvcp140.dll", "vcomp140.dll", "vcruntime140.dll", "vcruntime140_1.dll"),
)


def table(path, name):
    binary = pefile.PE(path, fast_load=True)
    binary.parse_data_directories([pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"]])
    return getattr(binary, f"DIRECTORY_ENTRY_{name}")


def exports(path):
    return {symbol.name.decode() for symbol in table(path, "EXPORT").symbols}


def exports_on_linux(major):
    with library_path(major).open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        return {symbol.name for symbol in symbols if symbol["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS")}


@pytest.mark.parametrize("major", [8, 9])
def test_exports_are_those_of_linux(major):
    assert exports(dll(major)) == exports_on_linux(major) > set(spec.load_major(major).functions)


@pytest.mark.parametrize(("name", "major"), SUB_LIBRARY_FILES)
def test_sub_libraries_export_every_function(name, major):
    assert exports(SHIPPED / name) == set(spec.load_major(major).functions)


def test_only_windows_and_its_runtime_are_needed():
    needed = {
        entry.dll.decode().lower() for path in SHIPPED.rglob("*.dll") for entry in table(path, "IMPORT")
    }
    assert "vcomp140.dll" in needed
    assert [name for name in needed if not name.startswith(WINDOWS_AND_ITS_RUNTIME)] == []


def test_c_example():
    assert_found_the_edges(wine.output_of(EDGES, WINEPATH=SHIPPED))


@pytest.mark.parametrize(
    ("headers", "library"),
    [("include", "cudnn.lib"), ("include", "cudnn_ops.lib"), ("include/cudnn8", "cudnn64_8.lib")],
)
def test_caller_with_microsofts_abi(tmp_path, headers, library):
    """Clang and LLD stand in for MSVC and its linker, in the mode in which they are compatible with them."""
    code, system, program = (tmp_path / name for name in ("caller.obj", "kernel32.lib", "caller.exe"))
    (tmp_path / "kernel32.def").write_text("LIBRARY kernel32.dll\nEXPORTS\nExitProcess\n")
    run(*wine.ZIG, "dlltool", "-m", "i386:x86-64", "-d", tmp_path / "kernel32.def", "-l", system)
    includes = [f"-I{ROOT / 'build' / headers}", f"-isystem{CLANGS_HEADERS}"]
    flags = ["--target=x86_64-pc-windows-msvc", "-ffreestanding", "-Wall", "-Wextra", "-Werror"]
    run(*wine.ZIG, "clang", *flags, *includes, "-c", ROOT / "windows/tests/msvc_caller.c", "-o", code)
    as_program = ["-entry:start", "-subsystem:console", "-nodefaultlib", f"-out:{program}"]
    run(*wine.ZIG, "lld-link", *as_program, code, system, SHIPPED / library)
    assert wine.execute(program, WINEPATH=SHIPPED).returncode == 0
