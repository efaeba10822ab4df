//! Names, globs and ranges.

use eigenflow_tables::{Error, select};

fn chosen(list: &str) -> Result<Vec<usize>, Error> {
    let names = ["", "Age", "s1", "s2", "s*", "c:1", "c:2", "y", "Y", "ab", "AB"].map(String::from);
    select(&names, &list.split(',').map(String::from).collect::<Vec<_>>())
}

#[test]
fn items_expand_in_order_without_repeats() {
    assert_eq!(chosen("Y,age,s2,Age:s2"), Ok(vec![8, 1, 3, 2]));
    assert_eq!(chosen("s*"), Ok(vec![4]));
    assert_eq!(chosen("S?"), Ok(vec![2, 3, 4]));
    assert_eq!(chosen("c:1:c:2"), Ok(vec![5, 6]));
    assert_eq!(chosen("*"), Ok((1..11).collect()));
}

#[test]
fn items_that_name_nothing_are_errors() {
    assert!(matches!(chosen("Ab"), Err(Error::AmbiguousName { .. })));
    assert!(matches!(chosen("z*"), Err(Error::NoMatch { .. })));
    assert!(matches!(chosen("s2:s1"), Err(Error::Backwards { .. })));
    let (name, nearest) = ("aeg".into(), Some("Age".into()));
    assert_eq!(chosen("aeg:s2"), Err(Error::UnknownName { name, nearest }));
}
