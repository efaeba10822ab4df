//! The harness: the claims, seeded properties, hard inputs and the reference tables.
//!
//! With `CHECKS_TIER=quick` it leaves out the costly parts of the claims and stops at the first failure.

mod hard_inputs;
mod independence;
mod properties;
mod reference;

use std::io::Write;
use std::sync::LazyLock;

static THOROUGH: LazyLock<bool> = LazyLock::new(|| {
    let quick = std::env::var("CHECKS_TIER").is_ok_and(|tier| tier == "quick");
    if quick {
        std::panic::set_hook(Box::new(|failure| {
            // Written past the test runner's capture, which an exit would lose.
            let _ = writeln!(
                std::io::stderr(),
                "\n{} {failure}",
                std::thread::current().name().unwrap_or("a worker")
            );
            std::process::exit(101);
        }));
    }
    !quick
});

mod claims {
    fn judge(id: &str) {
        let claim = checks::CLAIMS.iter().find(|claim| claim.id == id).unwrap();
        let measurements = claim
            .run(0, *super::THOROUGH)
            .unwrap_or_else(|error| panic!("{id}: {}\n{error:#}", claim.statement));
        let failures: Vec<String> =
            measurements.iter().filter(|it| !it.holds()).map(ToString::to_string).collect();
        assert!(failures.is_empty(), "{id}: {}\n{}", claim.statement, failures.join("\n"));
    }

    macro_rules! tests {
        ($($id:ident $module:ident::$function:ident $kind:ident $statement:literal;)*) => {$(
            #[test]
            fn $function() {
                judge(stringify!($id));
            }
        )*};
    }

    checks::all_claims!(tests);
}
