//! Matrices in text, as NumPy, pandas and R write them.

use super::*;

#[test]
fn headers_and_row_labels_are_told_from_numbers() {
    for (text, rows, columns) in [
        ("1.0e+00 5.0e-01\n2.5e-01 2.0e+00\n", "", ""),
        ("1,0.5,\n0.25,2,\n", "", ""),
        ("a,1,0.5\nb,0.25,2\n", "a b", ""),
        ("V1,V2\n1,0.5\n0.25,2\n", "", "V1 V2"),
        ("# a b\n1 0.5\n0.25 2\n", "", "a b"),
        ("0,1\n1,0.5\n0.25,2\n", "", "0 1"),
        ("17,12\n1,0.5\n0.25,2\n", "", "17 12"),
        (",0,1\n0,1,0.5\n1,0.25,2\n", "0 1", "0 1"),
        (",017,12,\n017,1,0.5,\n12,0.25,2,\n", "017 12", "017 12"),
        ("line,17,12\n17,1,0.5\n12,0.25,2\n", "17 12", "17 12"),
        ("id,a,b\n17,1,0.5\n12,0.25,2\n", "17 12", "a b"),
        ("\"17\" \"12\"\n\"17\" 1 0.5\n\"12\" 0.25 2\n", "17 12", "17 12"),
        ("\"\";\"a\";\"b\"\n\"a\";1;0,5\n\"b\";0,25;2\n", "a b", "a b"),
    ] {
        let read = matrix(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((read.rows, rows_of(&read)), (2, vec![1.0, 0.5, 0.25, 2.0]), "{text:?}");
        assert_eq!(read.row_labels.unwrap_or_default().join(" "), rows, "{text:?}");
        assert_eq!(read.column_labels.unwrap_or_default().join(" "), columns, "{text:?}");
    }
}

#[test]
fn a_cross_kernel_keeps_its_shape() {
    let read = matrix("1,2,3\n4,5,6\n").unwrap();
    assert_eq!((read.rows, rows_of(&read)), (2, vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
}

#[test]
fn a_square_that_starts_with_integers_is_in_doubt() {
    assert!(matches!(matrix("4,2\n2,1.5\n"), Err(Error::NoHeader { line: 1, .. })));
}

#[test]
fn a_missing_entry_is_named() {
    let message = matrix("a,b\n1,2\n3,NA\n").unwrap_err().to_string();
    assert!(message.contains("row 2 (line 3), column \"b\""), "{message}");
}

#[test]
fn ids_beside_a_kernel_stay_text() {
    let read = |text: &str| eigenflow_tables::read_ids(saved(text).path(), &Dialect::default());
    for text in ["0\t007\n0\t10E1\n", "#FID IID\r\n0 007\r\n0 10E1\r\n"] {
        assert_eq!(read(text).unwrap(), [["0", "0"], ["007", "10E1"]]);
    }
    assert_eq!(read("#IID\n007\n10E1\n").unwrap(), [["007", "10E1"]]);
    assert!(matches!(read("a b\nc\nd e\n"), Err(Error::Ragged { line: 2, .. })));
}
