//! Each way in which two lists of ids can meet.

use eigenflow::IdKind::{Declared, Evident, Index, Possible};
use eigenflow::{IdKind, Ids, JoinError, Matching, Side, join, out_of_order};

/// A column's name, its values with spaces between them, and its kind.
type List = (&'static str, &'static str, IdKind);

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(String::from).collect()
}

/// A side that has these `lists`, or four rows without ids.
fn side(name: &str, lists: &[List]) -> Side {
    let ids: Vec<Ids> =
        lists.iter().map(|&(name, ids, kind)| Ids::new(name, words(ids), kind)).collect();
    Side { name: name.into(), rows: ids.first().map_or(4, |ids| ids.values.len()), ids }
}

/// The partners by id as digits, with a dash for none, or else what happened.
fn outcome(ours: &[List], theirs: &[List], matching: Matching) -> String {
    match join(&side("ours", ours), &side("theirs", theirs), matching) {
        Ok(joined) if joined.by.is_none() => "position".into(),
        Ok(joined) => {
            joined.rows.iter().map(|row| row.map_or("-".into(), |row| row.to_string())).collect()
        }
        Err(JoinError::NoIds { side, .. }) => format!("no ids in {side}"),
        Err(error) => format!("{error:?}").split(' ').next().unwrap().into(),
    }
}

#[test]
fn one_list_on_each_side_matches_asks_or_goes_by_position() {
    let cases = [
        (("id", "a b c d", Evident), ("no", "d x y z", Evident), "---0"),
        (("id", "a b c d", Evident), ("id", "w x y z", Evident), "Disjoint"),
        (("id", "a b c d", Evident), ("id", "a a c d", Evident), "Repeated"),
        (("id", "a a c d", Evident), ("id", "d c b a", Evident), "3310"),
        // Runs of numbers may overlap by chance, unless the user vouches for them.
        (("id", "5 6 7 8", Evident), ("id", "8 9 10 11", Evident), "Ambiguous"),
        (("id", "5 6 7 8", Declared), ("id", "8 9 10 11", Evident), "---0"),
        (("id", "5 6 7 8", Evident), ("id", "7 8 9 10", Evident), "--01"),
        (("id", "05 06 7.0 8", Evident), ("id", "8 7 6 5", Evident), "3210"),
        (("id", "5 05 7 8", Evident), ("id", "8 7 6 5", Evident), "3-10"),
        (("id", "=a b c d", Evident), ("id", "b '=a c d", Evident), "1023"),
        // An index.
        (("", "0 1 2 3", Index), ("", "0 1 2 3", Index), "position"),
        (("", "0 1 2 3", Index), ("", "1 2 3 4", Index), "position"),
        (("", "0 1 2 3", Index), ("", "3 1 2 0", Index), "Ambiguous"),
        (("", "0 1 2 3", Index), ("", "0 1 2", Index), "Ambiguous"),
        (("", "5 6 7 8", Index), ("", "9 8 7 6", Index), "-321"),
        (("", "5 6 7 8", Index), ("id", "9 8 7 6", Evident), "Ambiguous"),
        (("", "5 6 7 8", Index), ("id", "5 8 7 6", Evident), "0321"),
        (("", "5 6 7 8", Index), ("age", "9 8 7 6", Possible), "position"),
        (("", "5 6 7 8", Index), ("grade", "5 5 6 6", Possible), "position"),
        (("id", "1 2 3 4", Evident), ("id", "4 3 2 1", Evident), "3210"),
        // Ordinary columns.
        (("line", "a b c d", Possible), ("Line", "d c y z", Possible), "--10"),
        (("line", "a b c d", Possible), ("line", "d x y z", Possible), "position"),
        (("line", "1 2 3 4", Possible), ("line", "4 3 2 1", Possible), "3210"),
        (("line", "a a b b", Possible), ("id", "b a", Evident), "1100"),
        (("sex", "f m f m", Possible), ("sex", "m m f f", Possible), "position"),
        (("line", "a b c d", Possible), ("kin", "d c b a", Possible), "Ambiguous"),
        (("line", "a b c", Possible), ("kin", "d c b a", Possible), "Ambiguous"),
        (("line", "a b c d", Possible), ("kin", "a b c d", Possible), "position"),
        (("line", "a b c d", Possible), ("kin", "z c b a", Possible), "position"),
        (("line", "a b c c", Possible), ("kin", "d c b a", Possible), "position"),
        (("line", "a b c d", Possible), ("kin", "x y z", Possible), "Lengths"),
    ];
    for (ours, theirs, expected) in cases {
        assert_eq!(
            outcome(&[ours], &[theirs], Matching::Auto),
            expected,
            "{ours:?} with {theirs:?}"
        );
    }
}

#[test]
fn the_user_settles_what_the_ids_leave_open() {
    let [counting, shuffled, later] =
        ["0 1 2 3", "3 1 2 0", "1 2 3 4"].map(|ids| [("", ids, Index)]);
    let named = [("id", "a b c d", Evident)];
    assert_eq!(outcome(&counting, &shuffled, Matching::Id), "3120");
    assert_eq!(outcome(&counting, &later, Matching::Id), "-012");
    assert_eq!(outcome(&counting, &shuffled, Matching::Position), "position");
    assert_eq!(outcome(&counting, &counting, Matching::Strict), "position");
    assert_eq!(outcome(&named, &[], Matching::Auto), "position");
    assert_eq!(outcome(&named, &[], Matching::Strict), "no ids in theirs");
    assert_eq!(outcome(&[], &named, Matching::Id), "no ids in ours");
    assert_eq!(outcome(&named, &[("id", "d c b a", Evident)], Matching::Position), "3210");
}

#[test]
fn of_several_lists_the_surest_and_fullest_wins() {
    let ours = [("", "5 6 7 8", Index), ("id", "a b c d", Evident)];
    let with = |theirs: &[List]| outcome(&ours, theirs, Matching::Auto);
    assert_eq!(with(&[("", "5 6 7 8", Index), ("no", "b a y z", Evident)]), "10--");
    assert_eq!(with(&[("no", "a b c d", Evident), ("ID", "b a y z", Evident)]), "10--");
    assert_eq!(with(&[("no", "a b c z", Evident), ("nr", "b a d c", Evident)]), "1032");
    assert_eq!(with(&[("no", "a b c d", Evident), ("nr", "b a d c", Evident)]), "TwoWays");
    assert_eq!(with(&[("no", "b a d c", Evident), ("nr", "b a d c", Evident)]), "1032");
}

#[test]
fn a_join_counts_the_rows_on_both_sides() -> Result<(), JoinError> {
    let count = |theirs| {
        let ours = side("ours", &[("id", "a a  c d e", Evident)]);
        Ok::<_, JoinError>(
            join(&ours, &side("y", &[("id", theirs, Evident)]), Matching::Auto)?.count.to_string(),
        )
    };
    assert_eq!(
        count("x  a")?,
        "y: 2 row(s) matched by id; 4 not found in it, such as (no id), c, d; 2 of its own not used"
    );
    assert_eq!(count("a c d e")?, "y: 5 row(s) matched by id; 1 not found in it, such as (no id)");
    let by_position = join(&side("x", &[]), &side("y", &[]), Matching::Auto)?;
    assert_eq!(by_position.count.to_string(), "y: 4 row(s) matched by position");
    Ok(())
}

#[test]
fn indexes_are_out_of_order_only_if_both_name_the_same_rows() {
    let pairs = [("a b", "b a"), ("a b", "a b"), ("a b", "c a"), ("0 1", "1 0"), ("1 0", "0 1")];
    let found = pairs.map(|(ours, theirs)| out_of_order(&words(ours), &words(theirs)));
    assert_eq!(found, [true, false, false, false, false]);
}
