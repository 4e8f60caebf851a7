"""`zdnn check` on binaries, wheels and folders, good and damaged."""

import json
import random
import struct
import zipfile

import pytest
from launching import DLOPEN_AND_PRINT_VERSIONS, build, build_decoy

from zdnn.cli import main

# NVIDIA's library has this function, and zdnn refuses it.
REFUSED = "cudnnCausalConv1dForward"


def importer(folder, library, functions, symbol_version="libcudnn.so.9"):
    decoy = build_decoy(folder / "vendor" / library, symbol_version, functions)
    declarations = "".join(f"void {name}(void);" for name in functions)
    calls = "".join(f"{name}();" for name in functions)
    return build(folder / "program", f"{declarations} int main(void) {{ {calls} }}", decoy)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return importer(tmp_path_factory.mktemp("good"), "libcudnn.so.9", ["cudnnGetVersion", "cudnnGetProperty"])


@pytest.fixture(scope="module")
def bad(tmp_path_factory):
    return importer(tmp_path_factory.mktemp("bad"), "libcudnn.so.9", ["cudnnGetVersion", REFUSED])


@pytest.fixture
def check(capsys):
    def run(*paths):
        status = main(["check", "--json", *map(str, paths)])
        report = json.loads(capsys.readouterr().out)
        assert report["format"] == 1
        return status, report["files"]

    return run


def test_supported(check, good):
    status, [file] = check(good)
    assert (status, file["verdict"], file["cudnn_major"]) == (0, "supported", 9)
    assert (file["imported"], file["missing"]) == (["cudnnGetProperty", "cudnnGetVersion"], [])


def test_text_names_what_is_missing(capsys, bad):
    assert main(["check", str(bad)]) == 1
    assert capsys.readouterr().out.splitlines() == [
        f"{bad}: imports 2 functions of cuDNN 9, of which zdnn lacks 1",
        f"  missing      {REFUSED}",
    ]


@pytest.mark.parametrize(
    ("library", "major", "status"), [("libcudnn-463fd6d5.so.8.9.7", 8, 0), ("libcudnn.so.7", 7, 1)]
)
def test_other_versions(check, tmp_path, library, major, status):
    found, [file] = check(importer(tmp_path, library, ["cudnnGetVersion"], f"libcudnn.so.{major}"))
    assert (found, file["cudnn_major"]) == (status, major)


def test_stripped_section_table(check, bad, tmp_path):
    content = bytearray(bad.read_bytes())
    struct.pack_into("<Q", content, 0x28, 0)
    struct.pack_into("<HH", content, 0x3C, 0, 0)
    (tmp_path / "stripped").write_bytes(content)
    assert check(tmp_path / "stripped")[1][0]["missing"] == [REFUSED]


def test_dlopen_cannot_be_judged(check, tmp_path):
    status, [file] = check(build(tmp_path / "opener", DLOPEN_AND_PRINT_VERSIONS))
    assert (status, file["verdict"], file["uses_dlopen"], file["named"]) == (
        3,
        "unknown",
        True,
        ["cudnnGetVersion"],
    )
    assert "dlopen" in file["reason"]


def test_static_cudnn_cannot_be_replaced(check, tmp_path):
    status, [file] = check(build(tmp_path / "static", "void cudnnCreate(void) {} int main(void) {}"))
    assert status == 1 and "statically" in file["reason"]


def test_program_without_cudnn(check, tmp_path):
    status, [file] = check(build(tmp_path / "plain", "int main(void) {}"))
    assert (status, file["verdict"]) == (0, "unused")


def test_folder_with_a_wheel(check, good, bad, tmp_path):
    (tmp_path / "notes.txt").write_text("cudnnCreate")
    (tmp_path / "dangling").symlink_to("absent")
    with zipfile.ZipFile(tmp_path / "client.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("client/__init__.py", "")
        wheel.write(good, "client/good.so")
        wheel.write(bad, "client/bad.so")
        wheel.write(good.parent / "vendor" / "libcudnn.so.9", "client.libs/libcudnn.so.9")
    status, files = check(tmp_path)
    assert status == 1
    assert {file["path"].removeprefix(f"{tmp_path}/client.whl/"): file["verdict"] for file in files} == {
        "client/good.so": "supported",
        "client/bad.so": "unsupported",
        "client.libs/libcudnn.so.9": "replaced",
    }


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("script", b"#!/bin/sh\n", "is not an ELF file"),
        ("empty", b"", "is not an ELF file"),
        ("client.whl", b"PK\3\4 and no more", "is not a readable wheel"),
        ("absent", None, "No such file"),
    ],
)
def test_unreadable(check, good, tmp_path, name, content, reason):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    status, [first, second] = check(tmp_path / name, good)
    assert status == 2 and reason in first["reason"]
    assert second["verdict"] == "supported"


@pytest.mark.parametrize("length", [4, 40, 200, 5000, -1])
def test_cut_short(check, good, tmp_path, length):
    (tmp_path / "cut").write_bytes(good.read_bytes()[:length])
    status, [file] = check(tmp_path / "cut")
    assert status == 2 and "cut short" in file["reason"]


def test_damage_never_raises(check, good, tmp_path):
    generator = random.Random(0)
    for _ in range(60):
        content = bytearray(good.read_bytes())
        for _ in range(200):
            content[generator.randrange(20, len(content))] = generator.randrange(256)
        (tmp_path / "damaged").write_bytes(content)
        assert check(tmp_path / "damaged")[0] in (0, 1, 2, 3)
