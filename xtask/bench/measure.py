"""Timing through each of eigenflow's interfaces, and the table of results."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from peers import Array

T = TypeVar("T")
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", "target")) / "release"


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
        self.peak_bytes = 0

    def save(self, **arrays: Array) -> None:
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)

    def _run(self, *arguments: str | Path) -> bytes:
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, cwd=self.folder) as process:
            assert process.stdout is not None
            output = process.stdout.read()
            if hasattr(os, "wait4"):
                _, process.returncode, usage = os.wait4(process.pid, 0)
                self.peak_bytes = usage.ru_maxrss * (1024 if os.uname().sysname == "Linux" else 1)
        if process.returncode:
            raise SystemExit(f"{arguments} failed")
        return output

    def library(self, task: str) -> tuple[float, Array]:
        time.sleep(0.3)
        numbers = np.array(
            self._run(RELEASE.resolve() / "examples/timed", task, ".").split(), dtype=float
        )
        return float(numbers[0]), numbers[1:]

    def command(self, line: str) -> tuple[float, Any]:
        """The whole process, from its start to its JSON."""
        return best(
            lambda: json.loads(self._run(RELEASE.resolve() / "eigenflow", *line.split(), "--json"))
        )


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
