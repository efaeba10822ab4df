//! The snapshot tables, compared cell by cell.

use checks::reference::{REGENERATING, TABLES, Table, folder, orphans};
use insta::{Comparator, Snapshot};

struct ByTolerance(&'static Table);

impl Comparator for ByTolerance {
    fn matches(&self, reference: &Snapshot, test: &Snapshot) -> bool {
        let [old, new] = [reference, test].map(|snapshot| snapshot.as_text().unwrap().to_string());
        let moved = self.0.moved(&old, &new);
        moved.iter().for_each(|cell| println!("{cell}"));
        moved.is_empty()
    }

    fn dyn_clone(&self) -> Box<dyn Comparator> {
        Box::new(Self(self.0))
    }
}

#[test]
fn tables_are_unchanged() {
    // These would make insta overwrite or ignore a difference, with no claim having been checked.
    let set = |name| {
        std::env::var(name)
            .is_ok_and(|value| !["no", "new", "auto", "0", ""].contains(&value.as_str()))
    };
    let blessing = ["INSTA_UPDATE", "INSTA_FORCE_PASS", "INSTA_FORCE_UPDATE"].into_iter().any(set);
    assert!(
        !blessing || set(REGENERATING),
        "only `cargo xtask regenerate-reference` may rewrite the tables"
    );
    for table in TABLES {
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(folder());
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.set_comparator(Box::new(ByTolerance(table)));
        settings.bind(|| insta::assert_snapshot!(table.name, table.render().unwrap()));
    }
}

#[test]
fn no_snapshot_is_an_orphan() {
    assert_eq!(orphans().unwrap(), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_risk_may_move_by_round_off_and_not_by_a_millionth() {
    let table = TABLES.iter().find(|table| table.name == "de_risks").unwrap();
    let text = table.render().unwrap();
    let risk = checks::claims::curves::task((1.5, 2.0, 0.01))
        .unwrap()
        .best_ridge(1000)
        .unwrap()
        .risk
        .total();
    let moved = |factor: f64| {
        table.moved(
            &text,
            &text.replacen(&format!("{risk:.9e}"), &format!("{:.9e}", risk * factor), 1),
        )
    };
    assert_eq!(moved(1.0 + 1e-9), Vec::<String>::new());
    assert!(moved(1.0 + 1e-6)[0].starts_with("de_risks [1.5, 2, 0.01, 1000] ridge"));
    assert_eq!(moved(f64::NAN).len(), 1);
}
