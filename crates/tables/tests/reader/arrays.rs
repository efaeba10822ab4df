//! NumPy's .npy files.

use super::*;

fn npy(kind: &str, fortran: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    let start = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()];
    start.concat().into_iter().chain(data).collect()
}

#[test]
fn types_and_orders_read_alike() {
    let values = || 1..=6_u8;
    for file in [
        npy("<f8", "False", "(2, 3)", values().flat_map(|v| f64::from(v).to_le_bytes())),
        npy(">f4", "False", "(2, 3)", values().flat_map(|v| f32::from(v).to_be_bytes())),
        npy("<i8", "False", "(2, 3)", values().flat_map(|v| i64::from(v).to_le_bytes())),
        npy("|i1", "True", "(2, 3)", [1, 4, 2, 5, 3, 6]),
        gzip(npy("|u1", "False", "(2, 3)", values())),
    ] {
        assert!(table(&file).unwrap().is_array());
        assert_eq!(shown(table(&file)), "x1=[1.0, 4.0] x2=[2.0, 5.0] x3=[3.0, 6.0]");
        assert_eq!(rows_of(&matrix(&file).unwrap()), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    }
    assert_eq!(shown(table(npy("|b1", "False", "(2,)", [1, 0]))), "x1=[1.0, 0.0]");
}

#[test]
fn arrays_of_several_blocks_keep_their_places() {
    for (rows, columns) in [(300_u32, 300_u32), (701, 130)] {
        let data = (0..rows * columns).flat_map(u32::to_le_bytes);
        let file = npy("<u4", "False", &format!("({rows}, {columns})"), data);
        let column = |at| (0..rows).map(move |row| f64::from(row * columns + at));
        assert!(
            rows_of(&matrix(&file).unwrap()).into_iter().eq((0..rows * columns).map(f64::from))
        );
        assert!(table(&file).unwrap().columns[77].cells == Cells::Numbers(column(77).collect()));
    }
}

#[test]
fn bad_arrays_are_refused() {
    for (kind, shape, message) in [
        ("<f8", "(50000, 50000)", "the file holds fewer"),
        ("<f8", "(1,)", "the file holds more"),
        ("<f8", "(1000000, 1000000)", "more than 4000000000 cells"),
        ("<f8", "(99999999999, 99999999999)", "which is the limit"),
        ("<f8", "(0, 2)", "has no rows"),
        ("<f8", "(1, 1, 2)", "shape [1, 1, 2]"),
        ("<c16", "(1,)", "type '<c16'"),
        ("<f8", "oops", "header is damaged"),
    ] {
        let file = npy(kind, "False", shape, [0; 16]);
        assert_says(table(gzip(&file)), message);
        assert_says(table(file), message);
    }
}

#[test]
fn nan_is_missing_in_a_table_and_a_fault_in_a_kernel() {
    let file = |value: f64| npy("<f8", "False", "(1,)", value.to_le_bytes());
    assert_eq!(shown(table(file(f64::NAN))), "x1=[NaN]");
    assert_says(table(file(f64::INFINITY)), "not a finite number");
    assert!(matches!(matrix(file(f64::NAN)), Err(Error::NotFinite { .. })));
}
