"""What surrounds a problem: the engine, the instruction set, the thread count and the process's age."""

from collections.abc import Callable
from dataclasses import dataclass

from conformance.harness.memory import CudaMemory, EmulatedCudaMemory, Memory, MockCudaMemory

from .fenced_memory import FencedMemory

# Each caps oneDNN's kernels and zdnn's own. A processor that lacks the set uses the best that it has.
INSTRUCTION_SETS = {
    "native": {},
    "avx2": {"ONEDNN_MAX_CPU_ISA": "AVX2", "ZDNN_MAX_ISA": "avx2"},
    "avx512-bf16": {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_BF16"},
    "avx512-vnni": {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"},
    "avx2-vnni": {"ONEDNN_MAX_CPU_ISA": "AVX2_VNNI", "ZDNN_MAX_ISA": "avx2"},
    "avx512": {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE"},
    "avx": {"ONEDNN_MAX_CPU_ISA": "AVX", "ZDNN_MAX_ISA": "baseline"},
    "sse4": {"ONEDNN_MAX_CPU_ISA": "SSE41", "ZDNN_MAX_ISA": "baseline"},
}

THREAD_COUNTS = (1, 1, 2, 3, 4, 4, 5, 7, 8, 12, 16, 16, 24, 31, 48, 64, 96, 192)


@dataclass(frozen=True)
class Engine:
    settings: dict[str, str]
    """The environment variables that choose it."""
    memory: Callable[[], Memory]
    """Called once in each process, before the library is loaded."""
    rounds: tuple[str, ...] = ("native",)
    """The instruction set of each round that it gets in one pass over all conditions."""
    most_work: float = 1.0
    """Scales the largest problems, for an engine that is slow."""
    needs_hardware: bool = False
    """It then runs only when it is named."""


ENGINES = {
    "cpu": Engine({"ZDNN_DEVICE": "cpu"}, FencedMemory, ("native", *INSTRUCTION_SETS)),
    # Small slabs, so that the problems here are cut and copied in parts as large ones are.
    "staged": Engine({"ZDNN_DEVICE": "cpu", "ZDNN_SLAB_BYTES": "262144"}, MockCudaMemory),
    "cuda": Engine(
        {"ZDNN_DEVICE": "cuda", "EMULATED_CUDA_MULTIPROCESSORS": "132"}, EmulatedCudaMemory, most_work=0.05
    ),
    "zluda": Engine(
        {"ZDNN_DEVICE": "cuda", "EMULATED_CUDA_DEVICE": "zluda"}, EmulatedCudaMemory, most_work=0.05
    ),
    "cuda-gpu": Engine({"ZDNN_DEVICE": "cuda"}, CudaMemory, needs_hardware=True),
    "opencl": Engine({"ZDNN_DEVICE": "opencl"}, FencedMemory, needs_hardware=True),
}


@dataclass(frozen=True)
class Conditions:
    """Those that are fixed for the life of a process."""

    engine: str
    isa: str
    aged: bool = False

    @property
    def settings(self):
        return INSTRUCTION_SETS[self.isa] | ENGINES[self.engine].settings

    def __str__(self):
        return f"--engine {self.engine} --isa {self.isa}" + " --aged" * self.aged


@dataclass(frozen=True)
class Case:
    family: str
    seed: int
    threads: int

    def __str__(self):
        return f"{self.family}:{self.seed}:{self.threads}"

    @classmethod
    def parse(cls, text):
        family, seed, threads = text.split(":")
        return cls(family, int(seed), int(threads))
