use anyhow::{Context, Result};
use checks::reference::{REGENERATING, TABLES, orphans};
use xshell::{Shell, cmd};

use crate::{WITHOUT_SNAPSHOTS, harness};

/// The figures that the README and the docs show, and the arguments that draw them.
const FIGURES: [(&str, &str); 3] = [
    ("filters.svg", "filters --lambda 0.01 --alpha 1.5"),
    (
        "learning-curve.svg",
        "curve --alpha 1.5 --alpha-prime 2 --n 16,32,64,128,256,512 --draws 16 --estimator plain",
    ),
    ("data-curve.svg", "curve checks/data/digits_odd.csv --target odd --kernel rbf"),
];

pub fn check(shell: &Shell) -> Result<()> {
    harness(shell)
        .arg("reference::")
        .env("INSTA_UPDATE", "no")
        .run()
        .context("the reference tables differ from what the solvers compute")
}

pub fn regenerate(shell: &Shell) -> Result<()> {
    harness(shell)
        .args(WITHOUT_SNAPSHOTS)
        .run()
        .context("a claim or a property fails, so nothing was written")?;
    let mut changes = Vec::new();
    shell.create_dir("reference/figures")?;
    for orphan in orphans()? {
        shell.remove_path(&orphan)?;
        changes.push(format!("removed {}", orphan.file_name().unwrap_or_default().display()));
    }
    let before: Vec<_> = TABLES.iter().map(|table| shell.read_file(table.path()).ok()).collect();
    harness(shell)
        .arg("reference::")
        .env("INSTA_UPDATE", "always")
        .env("INSTA_OUTPUT", "none")
        .env(REGENERATING, "1")
        .run()?;
    for (table, before) in TABLES.iter().zip(before) {
        match before {
            Some(before) => changes.extend(table.moved(&before, &shell.read_file(table.path())?)),
            None => changes.push(format!("{}: new", table.name)),
        }
    }
    for (name, arguments) in FIGURES {
        let (path, arguments) = (format!("reference/figures/{name}"), arguments.split(' '));
        let before = shell.read_file(&path).ok();
        cmd!(shell, "cargo run --quiet --bin eigenflow -- {arguments...} --plot {path}")
            .quiet()
            .ignore_stdout()
            .run()?;
        changes.extend((before != Some(shell.read_file(&path)?)).then(|| format!("redrew {path}")));
    }
    println!("{}", if changes.is_empty() { "Nothing changed.".into() } else { changes.join("\n") });
    Ok(())
}
