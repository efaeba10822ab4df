"""Simulated cohorts, written as PLINK's files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# PLINK's codes for 0, 1 and 2 copies of the first allele, and for a missing call.
CODES = np.array([3, 2, 0, 1], dtype=np.uint8)
MARKERS_AT_ONCE = 250
FAMILY = 4


@dataclass
class Cohort:
    """People with a trait of heritability 0.5, to which every marker adds.

    The people must be a multiple of four, and the markers one of `MARKERS_AT_ONCE`.
    """

    people: int
    markers: int
    related: bool = False
    """Whether they are families of four siblings, from three populations."""
    missing: float = 0.0
    covariates: int = 0

    def write(self, folder: Path) -> None:
        """Writes g.bed, g.bim, g.fam and traits.txt, which has y and the covariates c1, c2, …"""
        generator = np.random.default_rng(self.people)
        values = np.zeros(self.people)
        with (folder / "g.bed").open("wb") as bed:
            bed.write(bytes([0x6C, 0x1B, 0x01]))
            for _ in range(self.markers // MARKERS_AT_ONCE):
                frequencies = generator.uniform(0.05, 0.5, (MARKERS_AT_ONCE, 1))
                counts = self._counts(generator, frequencies)
                scales = np.sqrt(2 * frequencies * (1 - frequencies))[:, 0]
                effects = generator.standard_normal(MARKERS_AT_ONCE) / scales
                values += effects.astype(np.float32) @ counts
                if self.missing:
                    counts[generator.random(counts.shape, dtype=np.float32) < self.missing] = 3
                codes = CODES[counts]
                packed = codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4
                bed.write((packed | codes[:, 3::4] << 6).tobytes())
        chromosomes = 1 + 22 * np.arange(self.markers) // self.markers
        lines = (f"{name} rs{at} 0 {1000 * at + 1} A G\n" for at, name in enumerate(chromosomes))
        (folder / "g.bim").write_text("".join(lines))

        people = np.arange(self.people)
        ids = {"FID": [f"f{at // FAMILY}" for at in people], "IID": [f"p{at}" for at in people]}
        lines = (f"{family} {name} 0 0 1 -9\n" for family, name in zip(*ids.values(), strict=True))
        (folder / "g.fam").write_text("".join(lines))
        fixed = generator.standard_normal((self.covariates, self.people))
        y = (values - values.mean()) / values.std() + generator.standard_normal(self.people)
        columns = {f"c{at}": column for at, column in enumerate(fixed, 1)}
        traits = pd.DataFrame({**ids, "y": y + 0.1 * fixed.sum(axis=0), **columns})
        traits.to_csv(folder / "traits.txt", sep=" ", index=False)

    def _counts(
        self, generator: np.random.Generator, frequencies: NDArray[np.float64]
    ) -> NDArray[np.uint8]:
        def alleles(chances: NDArray[np.float64], count: int) -> NDArray[np.uint8]:
            draws = generator.integers(0, 256, (len(chances), count), dtype=np.uint8)
            return np.less(draws, (256 * chances).astype(np.uint8)).view(np.uint8)

        if not self.related:
            return alleles(frequencies, self.people) + alleles(frequencies, self.people)
        families = self.people // FAMILY
        # Populations that differ by F_ST = 0.01.
        local = generator.beta(99 * frequencies, 99 * (1 - frequencies), (len(frequencies), 3))
        local = local[:, np.arange(families) % 3]

        def from_a_parent() -> NDArray[np.uint8]:
            first, second = (alleles(local, families).repeat(FAMILY, axis=1) for _ in range(2))
            # One choice serves a run of 125 markers, so siblings share unequal parts.
            choice = generator.integers(0, 2, (2, self.people)).repeat(len(local) // 2, axis=0)
            return np.where(choice, first, second)

        return from_a_parent() + from_a_parent()
