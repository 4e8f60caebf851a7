"""One contender's process. It answers the requests that contenders.py sends.

A crash or a fault on the GPU ends a CUDA context for good. So the process imports PyTorch once, and serves
from a forked child, which it replaces whenever one dies.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any, TextIO

import torch

from . import measure
from .attention import attention_cases
from .cases import Case, Run
from .contenders import ZDNN_SETTINGS
from .layers import batch_norm_cases, convolution_cases
from .trace import traced
from .workloads import workload_cases

REPLACE_ME = 75  # The status of a child that has answered, but cannot go on.


class Worker:
    """Each public method is a request."""

    def __init__(self, name: str, benchmark_mode: bool) -> None:
        torch.backends.cudnn.enabled = name != "off"
        torch.backends.cudnn.benchmark = benchmark_mode
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cuda.matmul.allow_tf32 = False
        self.is_zdnn = name in ZDNN_SETTINGS
        self.cases = [*workload_cases(), *convolution_cases(), *batch_norm_cases(), *attention_cases()]
        self.case: Case | None = None
        self.run: Run = list
        self.stream = None

    def describe(self) -> dict[str, Any]:
        return {
            "gpu": torch.cuda.get_device_name(),
            "torch": torch.__version__,
            "cudnn": torch.backends.cudnn.version(),
            "cases": [{"number": number, **case.description()} for number, case in enumerate(self.cases)],
        }

    def prepare(self, number: int) -> dict[str, Any]:
        """Builds a case and warms it up. Nothing here is timed."""
        if self.stream is None:
            self.stream = torch.cuda.Stream()  # The default stream cannot be captured.
            torch.cuda.set_stream(self.stream)
        self.case, self.run = self.cases[number], list
        torch.cuda.empty_cache()
        torch.manual_seed(0)
        self.run = self.case.build()
        if self.is_zdnn:
            evidence = traced(self.run)
        else:
            evidence = {}
            self.run()
        return {**evidence, "sketches": measure.sketches(self.run())}

    def time(self, mode: str) -> dict[str, Any]:
        assert self.case
        seconds = self.case.timing_seconds
        if mode == "eager":
            return {"ms": measure.median_ms(self.run, seconds)}
        result = measure.replayed(self.run, seconds)
        if self.case.bytes_moved:
            result["of_copy"] = self.case.bytes_moved / result["ms"] / measure.copied_bytes_per_ms()
        return result

    def profile(self, count: int) -> dict[str, Any]:
        return {"top_kernels": measure.top_kernels(self.run, count)}


def serve(worker: Worker, case_seconds: int, reply: Callable[[dict[str, Any]], None]) -> int:
    for line in sys.stdin:
        message = json.loads(line)
        signal.alarm(case_seconds)
        try:
            answer = getattr(worker, message["request"])(**message["arguments"])
        except Exception as error:
            traceback.print_exc(limit=-3)
            signal.alarm(0)
            reply({"failure": f"{message['request']}: {error!r}"[:300]})
            return REPLACE_ME
        signal.alarm(0)
        reply(answer)
    return 0


def main(name: str, case_seconds: int, benchmark_mode: bool) -> None:
    # What libraries print must not mix with the replies.
    replies: TextIO = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def reply(answer: dict[str, Any]) -> None:
        print(json.dumps(answer), file=replies, flush=True)

    worker = Worker(name, benchmark_mode)
    while True:
        child = os.fork()
        if child == 0:
            os._exit(serve(worker, case_seconds, reply))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == 0:
            os._exit(0)  # PyTorch is slow to unload.
        if status != REPLACE_ME:
            reply({"failure": "out of time" if status == -signal.SIGALRM else f"died with status {status}"})


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
