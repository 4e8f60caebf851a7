"""Compares random problems with their references, under many conditions, until the time is spent."""

import argparse
import itertools
import math
import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from .conditions import ENGINES, INSTRUCTION_SETS, THREAD_COUNTS, Case, Conditions
from .families import FAMILIES
from .worker import Outcome, Worker

LONGEST_ROUND_SECONDS = 120
FRESH_CASES = 300  # Then a new process takes over, well before any cache is full.


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=170, help="the budget, by the clock")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=2, help="how many processes work at once")
    add("--family", action="append", choices=FAMILIES, help="only these")
    add("--engine", action="append", choices=ENGINES, help="only these")
    add("--isa", action="append", choices=INSTRUCTION_SETS, help="only these")
    add("--library", metavar="PATH", help="another build of libcudnn.so.9")
    add("--case", type=Case.parse, metavar="FAMILY:SEED:THREADS", help="run one case, and show its tensors")
    add("--aged", action="store_true", help="with --case: run it in an aged process too")
    return parser.parse_args()


def random_cases(name, families):
    draw, weights = random.Random(name), [FAMILIES[family].weight for family in families]
    while True:
        yield Case(draw.choices(families, weights)[0], draw.randrange(10**9), draw.choice(THREAD_COUNTS))


def compared(aged, fresh):
    """What a call computes must not depend on what the process did before."""
    if aged.failure or fresh.failure or aged.checksum == fresh.checksum:
        return aged
    return Outcome("the results differ from those of a fresh process")


class Round:
    """One engine and instruction set: first in fresh processes, then in an aged one."""

    def __init__(self, options, number, conditions):
        self._library, self._conditions = options.library, conditions
        self._cases = random_cases(f"{options.seed}:{number}", options.family or list(FAMILIES))
        self._fresh_outcomes = {}
        self.counts = Counter()
        self.failures = 0

    def run(self, seconds):
        start = time.monotonic()
        self._run_fresh(start + 0.45 * seconds)
        self._run_aged(start + seconds)
        return self

    def _run_fresh(self, deadline):
        while not self._fresh_outcomes or time.monotonic() < deadline:
            with closing(Worker(self._conditions, self._library)) as worker:
                for case in itertools.islice(self._cases, FRESH_CASES):
                    self._fresh_outcomes[case] = worker.run(case)
                    self._report(case, self._conditions, self._fresh_outcomes[case])
                    if time.monotonic() > deadline:
                        break

    def _run_aged(self, deadline):
        """Every fourth case repeats one of a fresh process."""
        conditions, repeats = replace(self._conditions, aged=True), iter(self._fresh_outcomes)
        with closing(Worker(conditions, self._library)) as worker:
            for number in itertools.count():
                case = (number % 4 == 0 and next(repeats, None)) or next(self._cases)
                outcome = worker.run(case)
                self._report(case, conditions, compared(outcome, self._fresh_outcomes.get(case, outcome)))
                if time.monotonic() > deadline:
                    break

    def _report(self, case, conditions, outcome):
        self.counts[case.family] += 1
        if outcome.failure:
            self.failures += 1
            print(f"python -m tests.differential --case {case} {conditions}  # {outcome.failure}", flush=True)


def run_rounds(options):
    one_pass = [
        Conditions(engine, isa)
        for engine in options.engine or [name for name, each in ENGINES.items() if not each.needs_hardware]
        for isa in options.isa or ENGINES[engine].rounds
    ]
    wanted_rounds = max(len(one_pass), options.seconds * options.jobs / LONGEST_ROUND_SECONDS)
    turns = math.ceil(wanted_rounds / options.jobs)
    rounds = [Round(options, n, one_pass[n % len(one_pass)]) for n in range(turns * options.jobs)]
    with ThreadPoolExecutor(options.jobs) as jobs:
        list(jobs.map(lambda each: each.run(options.seconds / turns), rounds))
    counts, failures = sum((each.counts for each in rounds), Counter()), sum(each.failures for each in rounds)
    print(", ".join(f"{family} {count}" for family, count in counts.most_common()))
    print(f"{failures} failures in {counts.total()} cases, in {len(rounds)} rounds from seed {options.seed}")
    return failures


def run_case(options):
    fresh = Conditions((options.engine or ["cpu"])[0], (options.isa or ["native"])[0])
    outcomes = []
    for conditions in [fresh, replace(fresh, aged=True)] if options.aged else [fresh]:
        with closing(Worker(conditions, options.library, verbose=True)) as worker:
            outcomes.append(worker.run(options.case))
    failure = outcomes[0].failure or compared(outcomes[-1], outcomes[0]).failure
    print(failure or "passed")
    return bool(failure)


if __name__ == "__main__":
    # For the workers. Most thread counts exceed the cores, so no thread may spin.
    os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_NUM_THREADS="1", PYTHONFAULTHANDLER="1")
    chosen = parse_options()
    sys.exit(1 if (run_case if chosen.case else run_rounds)(chosen) else 0)
