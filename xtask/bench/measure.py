"""Timing through each of eigenflow's interfaces, and the table of results."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from peers import Array

T = TypeVar("T")
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", "target")) / "release"
PEAK = """
import resource, subprocess, sys, time
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
start = time.perf_counter()
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def best(work: Callable[[], T]) -> tuple[float, T]:
    """Repeats `work` for about two seconds, and keeps the best time."""
    # Threads of the other side spin for a while after their last job.
    time.sleep(0.3)
    begun, least = time.perf_counter(), float("inf")
    while True:
        start = time.perf_counter()
        answer = work()
        least = min(least, time.perf_counter() - start)
        if time.perf_counter() - begun > 2:
            return least, answer


class Bench:
    """A scratch folder of inputs, and the ways to run eigenflow on them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, **arrays: Array) -> None:
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)

    def _run(self, *arguments: str | Path) -> bytes:
        return subprocess.check_output(arguments, cwd=self.folder)

    def footprint(self, line: str, cap: int = 0) -> tuple[float, float]:
        """The seconds and the peak gigabytes of one command, within any `cap` on its bytes."""
        # A child's peak starts at its parent's, so a small process stands between.
        command = RELEASE.resolve() / "eigenflow"
        arguments = [str(cap), command, *line.split()]
        seconds, peak = self._run(sys.executable, "-c", PEAK, *arguments).split()
        unit = 1 if sys.platform == "darwin" else 1024
        return float(seconds), int(peak) * unit / 1e9

    def library(self, task: str) -> tuple[float, Array]:
        time.sleep(0.3)
        numbers = np.array(
            self._run(RELEASE.resolve() / "examples/timed", task, ".").split(), dtype=float
        )
        return float(numbers[0]), numbers[1:]

    def output(self, line: str) -> bytes:
        return self._run(RELEASE.resolve() / "eigenflow", *line.split())

    def command(self, line: str) -> tuple[float, Any]:
        """The whole process, from its start to its JSON."""
        return best(lambda: json.loads(self.output(f"{line} --json")))


def agree(found: Any, expected: Any, limit: float) -> None:
    difference = np.max(np.abs(np.asarray(found) - expected)) / np.max(np.abs(expected))
    if not difference <= limit:
        raise SystemExit(f"the answers differ by {difference:.1e}, which is over {limit:.0e}")


def report(work: str, goal: float, peer: float, **ours: float) -> None:
    """One row: the peer's time, and how many times faster each interface is."""
    cells = [
        f"{peer / ours[name]:.1f}×" if name in ours else ""
        for name in ("library", "command", "python")
    ]
    verdict = "met" if peer / max(ours.values()) >= goal else "missed"
    print(f"| {work} | {peer:.3g} s | {' | '.join(cells)} | {goal:g}× {verdict} |", flush=True)
