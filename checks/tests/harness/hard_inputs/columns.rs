//! Columns that look like data and are not, and those that look like something else and are data.

use eigenflow::{Column, IdKind, Ids, Nature, is_id_name, is_unnamed_index, may_hold_codes};

fn numbers(name: &str, values: impl IntoIterator<Item = i32>) -> Column<'static> {
    Column::numbers(name, values.into_iter().map(f64::from).collect::<Vec<_>>())
}

/// A column of text in which each of the `levels` stands this many `times`.
fn text(name: &str, levels: impl IntoIterator<Item = String>, times: usize) -> Column<'static> {
    let levels: Vec<String> = levels.into_iter().collect();
    let codes = (0..levels.len() * times).map(|row| Some((row / times) as u32)).collect();
    Column::labels(name, levels, codes).unwrap()
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

#[test]
fn names_tell_ids_from_features() {
    for name in ["id", "sample_id", "PassengerId", "houseID", "Subject", "rownames", "EID"] {
        assert!(is_id_name(name), "{name}");
    }
    for name in ["acid", "COVID", "width", "samples", "rows"] {
        assert!(!is_id_name(name), "{name}");
    }
    assert_eq!(["", "Unnamed: 0", "x"].map(is_unnamed_index), [true, true, false]);
}

#[test]
fn whole_numbers_are_labels_counters_or_data() {
    use Nature::{Counter, Data, Identifier, Label};
    let cases = [
        (numbers("", [5, 5, 9]), Label),
        (numbers("IID", [5, 5, 9]), Label),
        (numbers("level_0", [700, 3, 90]), Label),
        (numbers("level_0", [-700, 3, 90]), Data),
        (numbers("X.1", [2, 0, 1]), Label),
        (numbers("X", [700, 3, 90]), Data),
        (numbers("V1", 1990..2000), Data),
        (numbers("id", [700, 3, 90]), Identifier),
        (numbers("id", [7, 7, 90]), Data),
        (numbers("id", [7]), Data),
        (numbers("t", [3, 2, 1]), Counter),
        (numbers("t", [1, 2]), Data),
        (numbers("t", [2, 1, 3]), Data),
        (numbers("t", [-1, 0, 1]), Data),
        // Up to half of the numbered rows may be gone.
        (numbers("t", [10, 11, 12, 17]), Counter),
        (numbers("t", [10, 11, 12, 18]), Data),
        (numbers("t", 1700..1999), Data),
        (numbers("t", 1700..2000), Counter),
        (numbers("t", 1499..1510), Counter),
        (numbers("t", 2195..2202), Counter),
        (Column::numbers("t", vec![0.5, 1.5, 2.5]), Data),
    ];
    for (column, nature) in cases {
        assert_eq!(column.nature(), nature, "{column:?}");
        assert_eq!(nature.doubt().is_some(), matches!(nature, Counter | Identifier));
    }
}

#[test]
fn text_is_an_amount_if_most_of_many_levels_have_its_shape() {
    let of = |pattern: &str, count: usize, times: usize| {
        let levels = (10..10 + count).map(|number| pattern.replace('#', &number.to_string()));
        text("t", levels, times).nature()
    };
    for pattern in ["# kg", "<#.5 mg", "USD #", "2024-01-#", "Jan #, 2024", "-# m"] {
        assert_eq!(of(pattern, 21, 2), Nature::Amounts(pattern.replace('#', "10")));
        assert_eq!(of(pattern, 20, 2), Nature::Data);
        assert!(of(pattern, 3, 1).doubt().is_some_and(|doubt| doubt.contains("units")));
    }
    for pattern in ["s#", "#", "#_a", "Ma #"] {
        assert_eq!((of(pattern, 30, 1), of(pattern, 30, 2)), (Nature::Label, Nature::Data));
    }
    assert!(matches!(of("# kg", 3000, 1), Nature::Amounts(_)));
    let nature = |name: &str, levels: &[&str]| text(name, strings(levels), 1).nature();
    assert_eq!(nature("id", &["1 kg", "2 kg"]), Nature::Label);
    assert_eq!(nature("t", &["jan", "feb", "mar"]), Nature::Label);
    assert_eq!(nature("t", &["1 kg", "2 lb", "3 oz"]), Nature::Label);
    assert_eq!(nature("t", &["1 kg", "2 kg", "a", "b"]), Nature::Label);
    assert_eq!(nature("t", &["1 kg", "2 kg", "3 kg", "a", "b"]), Nature::Amounts("1 kg".into()));
}

#[test]
fn a_code_for_missing_repeats_far_below_the_other_values() {
    let cases: [(&[i32], _); 8] = [
        (&[-9, -9, 0, 500], Some(-9.0)),
        (&[-9, 0, 500], None),
        (&[-9, -99, 0, 500], None),
        (&[-9, -99, -99, 0, 500], Some(-99.0)),
        (&[-9999, -9999, 1, 2], Some(-9999.0)),
        (&[-999, -999], None),
        // The gap of 6 is over half a range of 11, and not of 12.
        (&[-9, -9, -3, 8], Some(-9.0)),
        (&[-9, -9, -3, 9], None),
    ];
    for (values, code) in cases {
        assert_eq!(numbers("x", values.iter().copied()).missing_code(), code, "{values:?}");
    }
    assert!(may_hold_codes(&[-9.0, -9.0, 1.0]) && !may_hold_codes(&[-8.9, 1.0]));
}

#[test]
fn ids_are_as_sure_as_their_name_and_their_values() {
    use IdKind::{Declared, Evident, Index, Possible};
    let cases = [
        (numbers("row", [1, 2, 3]), Some(Index)),
        (numbers("Unnamed: 0", [4, 2, 3]), Some(Index)),
        (text("row", strings(&["a", "b"]), 1), Some(Evident)),
        (text("", strings(&["a", "b"]), 1), Some(Evident)),
        (numbers("IID", [1, 2, 3]), Some(Evident)),
        (numbers("FID", [1, 2, 3]), Some(Possible)),
        (numbers("id", [1, 2, 3, 3]), Some(Evident)),
        (text("id", strings(&["a", "b"]), 2), Some(Possible)),
        (numbers("age", [1, 2, 3, 3]), Some(Possible)),
        (numbers("id", [1, 1, 3, 3]), None),
        (Column::numbers("id", vec![1.0, 2.0, 3.5]), None),
        (Column::numbers("id", vec![1.0, 2.0, 2_f64.powi(53)]), None),
    ];
    for (column, kind) in cases {
        assert_eq!(Ids::of_column(&column).map(|ids| ids.kind), kind, "{column:?}");
    }
    let ids = |values: &[&str], kind| Ids::new("", strings(values), kind);
    for counting in [["0", "1", "2"], ["001", "2.0", "3e+00"]] {
        assert!(ids(&counting, Index).count_rows() && !ids(&counting, Index).are_real());
        assert!(ids(&counting, Evident).are_real());
    }
    for real in [["2", "3", "4"], ["1", "3", "2"], ["1", "2", "3E0"], ["1", "2.5e+00", "3"]] {
        assert!(ids(&real, Index).are_real() && !ids(&real, Possible).are_real());
    }
    assert_eq!(ids(&["", "a", "", "b", "a"], Index).repeated(), Some("a"));
    let families = Ids::new("FID", strings(&["f", "", "g"]), Possible);
    let both = families.and(&Ids::new("IID", strings(&["1", "2", ""]), Declared));
    assert_eq!((both.name().as_str(), both.kind), ("FID and IID", Declared));
    assert_eq!(both.values, ["f\t1", "", ""]);
    assert_eq!(ids(&[], Index).name(), "the index");
}
