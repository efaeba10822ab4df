"""Heritability from PLINK's files, against the field's own programs where they are installed."""

import gzip
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from cohorts import Cohort
from measure import Bench, agree, best, report

MICE = Path("/usr/share/doc/gemma/example/mouse_hs1940")
FIT = "fit g.bed --join traits.txt --target y"
COHORTS = {
    "unrelated": Cohort(8000, 20_000),
    "related, 5% missing, 20 covariates": Cohort(
        8000, 20_000, related=True, missing=0.05, covariates=20
    ),
}


def run(bench: Bench, line: str) -> str:
    return subprocess.check_output(
        line.split(), cwd=bench.folder, text=True, stderr=subprocess.STDOUT
    )


def figures(pattern: str, text: str) -> list[float]:
    """The numbers in the last match of a `pattern`."""
    return [float(number) for number in list(re.finditer(pattern, text))[-1].groups()]


def reml_of(document: Any) -> Any:
    return document["fits"][0]["reml"]


def bolt_reml(bench: Bench, cohort: Cohort) -> tuple[float, float, float]:
    """The seconds of one run, with its h² and the standard error of that."""
    line = "bolt --reml --bfile=g --phenoFile=traits.txt --phenoCol=y --maxMissingPerSnp=1"
    if cohort.covariates:
        line += f" --covarFile=traits.txt --qCovarCol=c{{1:{cohort.covariates}}}"
    start = time.perf_counter()
    log = run(bench, f"{line} --numThreads={os.cpu_count()}")
    seconds = time.perf_counter() - start
    value, error = figures(r"h2g \(1,1\): (\S+) \((\S+)\)", log)
    return seconds, value, error


def heritability(bench: Bench) -> None:
    for name, cohort in COHORTS.items():
        cohort.write(bench.folder)
        line = f"{FIT} --filter ridge" + (" --covariates c*" if cohort.covariates else "")
        work = f"h², {cohort.people} × {cohort.markers}, {name}"
        command, document = bench.command(line)
        work += f" ({1e3 * bench.footprint(line)[1]:.0f} MB, of a goal of 300)"
        if shutil.which("bolt") is None:
            print(f"| {work} | no BOLT-REML | | {command:.3g} s | | |", flush=True)
            continue
        peer, value, error = bolt_reml(bench, cohort)
        # Both estimates rest on random probes, so they need agree only to half a standard error.
        agree(1 + (reml_of(document)["heritability"] - value) / error, 1, 0.5)
        report(work, 20, peer, command=command)


def mice(bench: Bench) -> None:
    if not (shutil.which("plink1.9") and shutil.which("gemma") and MICE.parent.exists()):
        print("| h² of GEMMA's mice | needs plink1.9, gemma and gemma-doc | | | | |", flush=True)
        return
    for ending in ("bed", "bim", "fam"):
        packed = Path(f"{MICE}.{ending}.gz").read_bytes()
        (bench.folder / f"mice.{ending}").write_bytes(gzip.decompress(packed))
    # GEMMA's fastest way to h² is the null model of an association test, here of one marker.
    (bench.folder / "one.txt").write_text((bench.folder / "mice.bim").read_text().split()[1])

    def plink_and_gemma() -> str:
        run(bench, "plink1.9 --bfile mice --nonfounders --make-rel square --out mice")
        return run(bench, "gemma -bfile mice -k mice.rel -lmm 1 -snps one.txt -o mice")

    peer, log = best(plink_and_gemma)
    command, document = bench.command("fit mice.bed --target PHENOTYPE --filter ridge")
    agree(reml_of(document)["heritability"], figures(r"pve estimate =\s*(\S+)", log)[0], 1e-4)
    report("h² of GEMMA's mice, from .bed", 3, peer, command=command)


def biobank(bench: Bench) -> None:
    Cohort(50_000, 100_000).write(bench.folder)
    seconds, peak = bench.footprint(FIT)
    print(f"fit, 50000 × 100000 genotypes: {seconds:.0f} s and {peak:.2f} GB", flush=True)
