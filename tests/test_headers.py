"""The shipped headers compile, with and without a CUDA toolkit, and have cuDNN's layouts."""

import subprocess

import pytest

from zdnn import include_dir
from zdnn.codegen.headers import SUB_HEADERS

LANGUAGES = {"c99": ["cc", "-xc", "-std=c99"], "c++11": ["c++", "-xc++", "-std=c++11"]}
TOOLKIT = {
    "cuda_runtime_api.h": """
        #ifndef __DRIVER_TYPES_H__
        #define __DRIVER_TYPES_H__
        typedef struct CUstream_st* cudaStream_t;
        typedef struct CUgraph_st* cudaGraph_t;
        int cudaMalloc(void**, size_t);
        #endif""",
    "library_types.h": """
        #ifndef __LIBRARY_TYPES_H__
        #define __LIBRARY_TYPES_H__
        typedef enum libraryPropertyType_t { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL } libraryPropertyType;
        #endif""",
}


def check(source, language="c99", major=9, flags=("-DZDNN_NO_CUDA_HEADERS",)):
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    command = [*LANGUAGES[language], *strict, f"-I{include_dir(major)}", *flags, "-"]
    result = subprocess.run(command, input=source, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("major", [8, 9])
def test_every_header_compiles(language, major):
    includes = "".join(f"#include <cudnn_{name}.h>\n" for name in (*SUB_HEADERS[major], "version"))
    check(
        f"{includes}cudnnStatus_t use(void) {{ return cudnnGetProperty(PATCH_LEVEL, 0); }}", language, major
    )


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("first", ["cudnn.h", "cuda_runtime_api.h"])
def test_an_installed_toolkit_is_included(tmp_path, language, first):
    for name, text in TOOLKIT.items():
        (tmp_path / name).write_text(text + "\n")
    source = f"#include <stddef.h>\n#include <{first}>\n#include <cudnn.h>\n"
    check(source + "int use(void) { return cudaMalloc(0, 0); }", language, flags=[f"-I{tmp_path}"])


@pytest.mark.parametrize(
    ("major", "fact"),
    [
        (9, "CUDNN_VERSION == 92900 && CUDNN_STATUS_BAD_PARAM == 2000"),
        (9, "CUDNN_STATUS_CATEGORY(CUDNN_STATUS_NOT_SUPPORTED_SHAPE) == CUDNN_STATUS_NOT_SUPPORTED"),
        (9, "CUDNN_STATUS_FULL_ERROR_CODE(3000, CUDNN_STATUS_SPECIFIC_ERROR(2002)) == 3002"),
        (9, "sizeof(cudnnConvolutionFwdAlgoPerf_t) == 48 && sizeof(cudnnDebug_t) == 120"),
        (9, "CUDNN_DIM_MAX == 8 && CUDNN_LRN_MIN_K == 1e-5 && CUDNN_SEV_INFO_EN == 8"),
        (8, "CUDNN_VERSION == 8907 && CUDNN_STATUS_BAD_PARAM == 3 && sizeof(cudnnAlgorithm_t) == 4"),
    ],
)
def test_known_values(major, fact):
    check(f'#include <cudnn.h>\nstatic_assert({fact}, "");', "c++11", major)
