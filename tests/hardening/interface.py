"""What programs may rely on, as a set of lines. `make abi-baseline` stores those of this build.

They come from the built libraries and the compiled headers, not from the spec that generates them.
"""

import argparse
import importlib
import inspect
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

import zdnn
from zdnn import cli

BASELINE = Path(__file__).with_name("abi_baseline.txt")
PUBLIC_MODULES = ["zdnn", "zdnn.level_zero"]
_MAY_CHANGE = re.compile(r".*_ALGO_COUNT$|CUDNN_HEUR_MODES_COUNT|.*_TYPE_COUNT$|CUDNN_KNOB_TYPE_COUNTS")


def exports():
    for path in sorted(zdnn.library_dir().glob("libcudnn*.so*")):
        yield f"file {path.name}"
    for major in (8, 9):
        command = ["nm", "--dynamic", "--defined-only", "--with-symbol-versions", zdnn.library_path(major)]
        for _, kind, name in map(str.split, subprocess.check_output(command, text=True).splitlines()):
            if kind != "A":
                yield f"export {name}"


def _type(die):
    if "DW_AT_type" not in die.attributes:
        return "void"
    target = die.get_DIE_from_attribute("DW_AT_type")
    return _name(target) or f"{target.tag.removeprefix('DW_TAG_').removesuffix('_type')}({_type(target)})"


def _name(die):
    return die.attributes["DW_AT_name"].value.decode() if "DW_AT_name" in die.attributes else ""


def _facts(die):
    if die.tag == "DW_TAG_enumeration_type":
        for member in die.iter_children():
            if not _MAY_CHANGE.match(_name(member)):
                yield f"enum {_name(member)} = {member.attributes['DW_AT_const_value'].value}"
    elif die.tag == "DW_TAG_typedef" and _name(die).startswith(("cudnn", "zdnn")):
        target = die.get_DIE_from_attribute("DW_AT_type")
        if target.tag == "DW_TAG_structure_type" and "DW_AT_byte_size" in target.attributes:
            fields = (
                f"{_name(m)}@{m.attributes['DW_AT_data_member_location'].value} {_type(m)}"
                for m in target.iter_children()
            )
            size = target.attributes["DW_AT_byte_size"].value
            yield f"struct {_name(die)}, {size} bytes: {'; '.join(fields)}"


def declarations(major):
    """Enum values and struct layouts as the compiler sees them, and zdnn.h's prototypes."""
    folders = [zdnn.include_dir() / "cudnn8"] * (major == 8) + [zdnn.include_dir()]
    with tempfile.TemporaryDirectory() as folder:
        built, prototypes = Path(folder, "headers.so"), Path(folder, "prototypes")
        flags = ["-g", "-fno-eliminate-unused-debug-types", "-shared", "-DZDNN_NO_CUDA_HEADERS"]
        command = [
            "gcc",
            "-xc",
            "-",
            *flags,
            *(f"-I{f}" for f in folders),
            "-aux-info",
            prototypes,
            "-o",
            built,
        ]
        subprocess.run(command, input="#include <zdnn.h>\n", text=True, check=True)
        for prototype in re.findall(r"extern (\w+ zdnn\w+ .*);", prototypes.read_text()):
            yield f"zdnn.h {prototype}"
        with built.open("rb") as file:
            for unit in ELFFile(file).get_dwarf_info().iter_CUs():
                for die in unit.get_top_DIE().iter_children():
                    yield from (
                        f"cudnn{major} {fact}" for fact in _facts(die) if re.search("(?i)cudnn|zdnn", fact)
                    )


def _python_facts(name, value):
    yield f"python {name}"
    if inspect.isfunction(value):
        for position, parameter in enumerate(inspect.signature(value).parameters.values()):
            yield f"python {name} parameter {position}: {parameter.name}"
    elif inspect.isclass(value):
        for member, inner in vars(value).items():
            if member == "__init__" or not member.startswith("_"):
                yield from _python_facts(f"{name}.{member}", inner)


def python_names():
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in module.__all__:
            yield from _python_facts(f"{module.__name__}.{name}", getattr(module, name))


def commands():
    (group,) = (action for action in cli._parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, parser in group.choices.items():
        yield from (
            f"command zdnn {name} {flag}" for action in parser._actions for flag in action.option_strings
        )


def settings():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    return (f"setting {name}" for name in re.findall(r"^\| `(ZDNN_\w+)`", page, re.MULTILINE))


def current():
    return {*exports(), *declarations(8), *declarations(9), *python_names(), *commands(), *settings()}


def promised():
    return set(BASELINE.read_text().splitlines()) if BASELINE.exists() else set()


if __name__ == "__main__":
    facts = current()
    for lost in sorted(promised() - facts):
        print(f"no longer promised: {lost}", file=sys.stderr)
    BASELINE.write_text("".join(f"{fact}\n" for fact in sorted(facts)))
