//! A judge shares no code with what it judges. Cargo keeps the crates one-way, but cannot see this.

use std::fs::{read_dir, read_to_string};
use std::path::Path;

#[test]
fn the_judges_import_nothing_that_they_judge() -> anyhow::Result<()> {
    let checks = Path::new(env!("CARGO_MANIFEST_DIR"));
    let simulation = read_to_string(checks.join("../crates/montecarlo/Cargo.toml"))?;
    assert!(simulation.contains("eigenflow-numerics") && !simulation.contains("eigenflow-de"));

    let oracles: Vec<_> = read_dir(checks.join("src/oracle"))?.collect::<Result<_, _>>()?;
    assert!(!oracles.is_empty());
    for oracle in oracles {
        let source = read_to_string(oracle.path())?;
        let mut code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
        let import = code.find(|line| line.contains("eigenflow") || line.contains("crate::"));
        assert_eq!(import, None, "{}", oracle.path().display());
    }
    Ok(())
}
