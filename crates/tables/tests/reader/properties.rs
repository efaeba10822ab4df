//! What holds for any table, and for any text at all.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

fn rows() -> impl Strategy<Value = Vec<Vec<f64>>> {
    let value =
        prop_oneof![proptest::num::f64::NORMAL, (-99..99).prop_map(f64::from), Just(f64::NAN)];
    (1..5_usize).prop_flat_map(move |width| vec(vec(value.clone(), width), 1..8))
}

fn scraps() -> impl Strategy<Value = String> {
    let pieces = vec![
        ",", ",", ";", "\t", " ", "\n", "\n", "\r", "\"", "0", "1", ".", "a", "é", "#", "NA", "-",
        "\0",
    ];
    vec(select(pieces), 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn numbers_survive_any_dialect(
        rows in rows(),
        (delimiter, decimal) in select(vec![(",", "."), (", ", "."), ("\t", "."), ("\t", ","), (";", ","), ("|", "."), ("  ", ".")]),
        end in select(vec!["\n", "\r\n", "\r"]),
        start in select(vec!["", "\u{feff}", "\n", "Results\n\n"]),
        quote in select(vec!["", "\""]),
    ) {
        let width = rows[0].len();
        // In one column, a title shows only by the numbers below it, and a bare comma is ambiguous.
        prop_assume!(width > 1 || (decimal == "." && !start.starts_with('R')));
        let line = |cells: Vec<String>| format!("{quote}{}{quote}{end}", cells.join(&format!("{quote}{delimiter}{quote}")));
        let mut text = start.to_string() + &line((0..width).map(|at| format!("c{at}")).collect());
        for row in &rows {
            text += &line(row.iter().map(|value| format!("{value:?}").replace('.', decimal)).collect());
        }
        let column = |at: usize| format!("c{at}={:?}", rows.iter().map(|row| row[at]).collect::<Vec<_>>());
        prop_assert_eq!(shown(table(&text)), (0..width).map(column).collect::<Vec<_>>().join(" "), "{:?}", text);
    }

    #[test]
    fn any_text_gives_a_whole_result_or_one_line(text in scraps(), header_line in proptest::option::of(0..3_usize)) {
        match table_with(&text, &Dialect { header_line, ..Dialect::default() }) {
            Ok(table) => for column in table.columns {
                match column.cells {
                    Cells::Numbers(values) => prop_assert_eq!(values.len(), table.rows),
                    Cells::Labels { codes, .. } => prop_assert_eq!(codes.len(), table.rows),
                    Cells::Unusable(error) => prop_assert_eq!(error.to_string().lines().count(), 1),
                }
            },
            Err(error) => prop_assert_eq!(error.to_string().lines().count(), 1),
        }
        if let Ok(matrix) = matrix(&text) {
            prop_assert_eq!(matrix.values.len(), matrix.rows * matrix.columns);
            prop_assert!(matrix.values.iter().all(|value| value.is_finite()));
        }
    }
}
