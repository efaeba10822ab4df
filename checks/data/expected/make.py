"""Makes the values in the tables beside it, from the settings in their first columns.

It shares no code with eigenflow, and needs mpmath, NumPy and SciPy. It fails if a stored value
differs from its own, and with `--write` it stores its own. To add a case, add a row of settings.
"""

import csv
import sys
from pathlib import Path

import mpmath as mp
from fits import fit
from theory import Number, Task

Row = dict[str, str]


def task(row: Row, more_rows: int = 1) -> Task:
    rows = str(int(row["n"]) * more_rows)
    return Task(row["alpha"], row["alpha_prime"], row["noise_variance"], rows)


def ridge_risk(row: Row) -> dict[str, Number]:
    own = task(row)
    kappa = own.kappa(mp.mpf(row["lambda"]))
    return {
        "kappa": kappa,
        "df1": own.df1(kappa),
        "df2": own.df2(kappa),
        "excess_risk": own.ridge(kappa),
    }


TABLES = {
    "ridge_risk": ridge_risk,
    "best_ridge_risk": lambda row: {"excess_risk": task(row).best_ridge()},
    "flow_risk": lambda row: {"excess_risk": task(row).flow(mp.mpf(row["time"]))},
    "slopes": lambda row: {"slope": mp.log10(task(row).best_ridge() / task(row, 10).best_ridge())},
    "fits": lambda row: fit(row["data"], row["kernel"]),
}


def main(write: bool) -> None:
    differences = []
    for name, make in TABLES.items():
        tolerance = 1e-7 if name == "fits" else 1e-11
        path = Path(__file__).with_name(f"{name}.csv")
        rows = list(csv.DictReader(path.read_text().splitlines()))
        for line, row in enumerate(rows, 2):
            for column, value in make(row).items():
                if not abs(float(row[column] or "nan") / value - 1) <= tolerance:
                    differences.append(f"{path.name}:{line} {column}: {row[column]} is not {value}")
                row[column] = f"{float(value):.12g}"
        if write:
            lines = [rows[0].keys(), *(row.values() for row in rows)]
            path.write_text("".join(",".join(line) + "\n" for line in lines))
    print("\n".join(differences) or "every stored value agrees")
    sys.exit(bool(differences) and not write)


if __name__ == "__main__":
    main("--write" in sys.argv[1:])
