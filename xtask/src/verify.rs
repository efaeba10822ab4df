use std::io::Write;
use std::time::Instant;

use anyhow::{Result, ensure};
use checks::{CLAIMS, Claim};

fn selects(filter: &str, claim: &Claim) -> bool {
    let names_an_id =
        filter.len() == 1 || filter[filter.ceil_char_boundary(1)..].parse::<u32>().is_ok();
    if names_an_id {
        claim.id.eq_ignore_ascii_case(filter) || claim.id[..1].eq_ignore_ascii_case(filter)
    } else {
        claim.name.contains(&filter.to_lowercase())
    }
}

pub fn run(filter: Option<&str>, seed: Option<u64>) -> Result<()> {
    let claims: Vec<&Claim> =
        CLAIMS.iter().filter(|claim| filter.is_none_or(|filter| selects(filter, claim))).collect();
    ensure!(!claims.is_empty(), "no claim matches {:?}", filter.unwrap_or_default());
    let (mut out, mut failed) = (std::io::stdout(), Vec::new());
    for (done, claim) in claims.iter().enumerate() {
        writeln!(out, "[{}/{}] {}: {}", done + 1, claims.len(), claim.id, claim.statement)?;
        let start = Instant::now();
        let holds = match claim.run(seed.filter(|_| claim.random).unwrap_or(0), true) {
            Ok(measurements) => {
                measurements
                    .iter()
                    .try_for_each(|measurement| writeln!(out, "    {measurement}"))?;
                measurements.iter().all(checks::Measurement::holds)
            }
            Err(error) => {
                writeln!(out, "    {error:#}")?;
                false
            }
        };
        writeln!(
            out,
            "    {} {} in {:.1} s",
            claim.id,
            if holds { "holds" } else { "FAILED" },
            start.elapsed().as_secs_f64()
        )?;
        failed.extend((!holds).then_some(claim.id));
    }
    writeln!(out, "\n{} passed, {} failed", claims.len() - failed.len(), failed.len())?;
    ensure!(failed.is_empty(), "these claims failed: {}", failed.join(", "));
    Ok(())
}
