"""What the libraries export, and that every file name leads to one instance."""

import subprocess
import sys

import pytest
from elftools.elf.elffile import ELFFile

from zdnn import include_dir, library_dir, library_path
from zdnn.codegen import spec
from zdnn.codegen.linking import SUB_LIBRARIES

OTHER_NAMES = [
    ("libcudnn.so", 9),
    ("libcudnn_ops.so", 9),
    *((f"libcudnn_{name}.so.{major}", major) for major, names in SUB_LIBRARIES.items() for name in names),
]
PRINT_VERSION = '#include <cudnn.h>\n#include <stdio.h>\nint main(void) { printf("%zu", cudnnGetVersion()); }'


def exports(path):
    """The version of each defined dynamic symbol."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        definitions = elf.get_section_by_name(".gnu.version_d").iter_versions()
        versions = {version["vd_ndx"]: next(names).name for version, names in definitions}
        indices = elf.get_section_by_name(".gnu.version")
        return {
            symbol.name: versions[indices.get_symbol(position)["ndx"]]
            for position, symbol in enumerate(elf.get_section_by_name(".dynsym").iter_symbols())
            if symbol["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS")
        }


def needed(path):
    with path.open("rb") as file:
        return {tag.needed for tag in ELFFile(file).get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}


def compile_c(source, output, *flags):
    command = ["cc", "-xc", "-", "-xnone", f"-I{include_dir()}", "-o", output, *flags]
    subprocess.run(command, input=source, text=True, check=True)


def output_of(program):
    return subprocess.check_output([program], env={"LD_LIBRARY_PATH": str(library_dir())}, text=True)


@pytest.mark.parametrize(("major", "count"), [(9, 247), (8, 268)])
def test_exports_are_the_spec_and_zdnn_names_alone(major, count):
    symbols = exports(library_path(major))
    cudnn = {name for name in symbols if not name.startswith("zdnn")}
    assert cudnn == set(spec.load_major(major).functions)
    assert len(cudnn) == count
    assert set(symbols.values()) == {f"libcudnn.so.{major}"}


@pytest.mark.parametrize("major", [8, 9])
def test_only_system_libraries_are_linked(major):
    stems = {name.partition(".")[0] for name in needed(library_path(major))}
    system = {"libc", "libm", "libdl", "libpthread", "libstdc++", "libgcc_s", "libgomp", "ld-linux-x86-64"}
    assert stems <= system


@pytest.mark.parametrize(("name", "major"), OTHER_NAMES)
@pytest.mark.parametrize("order", [1, -1], ids=["first", "second"])
def test_every_name_leads_to_one_instance(name, major, order):
    script = (
        "import ctypes as c, sys\n"
        "print(len({c.cast(c.CDLL(path).cudnnCreate, c.c_void_p).value for path in sys.argv[1:]}))"
    )
    paths = [library_dir() / name, library_path(major)][::order]
    assert subprocess.check_output([sys.executable, "-S", "-c", script, *paths], env={}, text=True) == "1\n"


def test_linking_with_lcudnn_records_the_real_library(tmp_path):
    compile_c(PRINT_VERSION, tmp_path / "program", f"-L{library_dir()}", "-lcudnn")
    assert "libcudnn.so.9" in needed(tmp_path / "program")
    assert output_of(tmp_path / "program") == str(spec.load().version_number)


@pytest.mark.parametrize(("name", "major"), [("libcudnn_graph.so.9", 9), ("libcudnn_ops_infer.so.8", 8)])
def test_a_program_linked_to_a_sub_library_runs(tmp_path, name, major):
    """NVIDIA's sub-libraries version their symbols by their own file names."""
    (tmp_path / "map").write_text(f"{name} {{ global: *; }};")
    flags = ["-shared", f"-Wl,-soname,{name},--version-script={tmp_path / 'map'}"]
    compile_c("long cudnnGetVersion(void) { return 0; }", tmp_path / name, *flags)
    compile_c(PRINT_VERSION, tmp_path / "program", tmp_path / name)
    assert output_of(tmp_path / "program") == str(spec.load_major(major).version_number)
