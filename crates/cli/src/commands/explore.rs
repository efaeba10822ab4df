use std::io::Write;

use anyhow::{Context, Result};
use eigenflow_explore::Explorer;

use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "P")]
    port: Option<u16>,
    /// Do not open the browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let explorer = Explorer::bind(arguments.port.unwrap_or(0))?;
    let address = explorer.address();
    writeln!(std::io::stdout(), "{address}").context("cannot write to standard output")?;
    output::notice("The explorer is at that address until you press Ctrl-C.");
    if !arguments.no_open {
        // Some launchers return only when the browser is closed.
        std::thread::spawn(move || {
            if open::that(&address).is_err() {
                output::notice("No browser could be started, so open the address yourself.");
            }
        });
    }
    explorer.serve()?;
    Ok(String::new())
}
