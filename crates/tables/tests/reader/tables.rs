//! Text tables as people save them.

use super::*;

const CLEAN: &str = "age,sex,y\n59,m,1510.5\n48,f,NA\n72,m,-0.25\n";
const READ: &str = "age=[59.0, 48.0, 72.0] sex=m/f/m y=[1510.5, NaN, -0.25]";

#[test]
fn saved_forms_read_as_the_clean_file() {
    let forms = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', ",\n").replacen(",\n", "\n", 1),
        CLEAN.replace(',', ", ").replace('m', "\"m\""),
        CLEAN.replace(',', "   ").replace('\n', " \n  "),
        CLEAN.replace(',', " ").replace('.', ","),
        CLEAN.replace("1510.5", "\"1,510.5\"").replace('-', "−"),
        CLEAN.replace(',', ";").replace('.', ",").replace("1510", "1.510"),
        CLEAN.replace(',', ";").replace('.', ",").replace("1510", "1\u{a0}510"),
        format!("\u{feff}{CLEAN},,\n \n"),
        format!("# {CLEAN}"),
        format!("# {}", CLEAN.replace(',', " ")),
        format!("sep=,\n{CLEAN}"),
        format!("Trial results,,\n,,\n{CLEAN}"),
        format!("Source,Lab\nRows,3\n\n{CLEAN}"),
        format!("# age, sex, and outcome\n{CLEAN}"),
    ];
    for form in forms {
        assert_eq!(shown(table(&form)), READ, "{form:?}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_says(table(&utf16[2..]), "--encoding");
    assert_eq!(shown(table(gzip(utf16))), READ);
}

#[test]
fn an_unnamed_index_has_the_empty_name() {
    assert_eq!(shown(table(",y\n0,1.5\n1,2\n")), "=[0.0, 1.0] y=[1.5, 2.0]");
    assert_eq!(shown(table("\"y\"\n\"1\",5\n\"2\",7\n")), "=[1.0, 2.0] y=[5.0, 7.0]");
    assert_eq!(
        shown(table("\"x\" \"y\"\n\"a\" 1 2\n\"b\" 3 4\n")),
        "=a/b x=[1.0, 3.0] y=[2.0, 4.0]"
    );
}

#[test]
fn a_first_line_of_numbers_is_never_lost() {
    for text in ["1.5,2\n3,4\n", "0,1\n1,1\n", "0\n1\n0\n", "a,1\nb,2\n", "NA,1\n2,3\n"] {
        assert_says(table(text), "line 1 looks like data");
    }
    let read = |line| {
        shown(table_with("7,8\n3,4\n", &Dialect { header_line: Some(line), ..Dialect::default() }))
    };
    assert_eq!(read(0), "x1=[7.0, 3.0] x2=[8.0, 4.0]");
    assert_eq!(read(1), "7=[3.0] 8=[4.0]");
    assert_eq!(shown(table("0,1,2\n5,6,7\n")), "0=[5.0] 1=[6.0] 2=[7.0]");
    assert_eq!(shown(table("y,400\n5,6\n")), "y=[5.0] 400=[6.0]");
}

#[test]
fn one_column() {
    assert_eq!(shown(table("body weight\n1\n\"\"\nNA\n2\n\n")), "body weight=[1.0, NaN, NaN, 2.0]");
    assert_says(table("y\r\n1\r\n\r\n2\r\n"), "line 3: in a file of one column");
    assert_says(table("y\n1,5\n2,5\n"), "--decimal , or --delimiter ,");
    let comma = Dialect { decimal: Some(b','), ..Dialect::default() };
    assert_eq!(shown(table_with("y\n1,5\n2,5\n", &comma)), "y=[1.5, 2.5]");
}

#[test]
fn options_settle_marks_and_encodings() {
    for (cell, point, comma) in [("1,234", 1234.0, 1.234), ("1.234", 1.234, 1234.0)] {
        let text = format!("a;b\nx;{cell}\n");
        assert_says(table(&text), "depends on the decimal mark");
        for (mark, value) in [(b'.', point), (b',', comma)] {
            let dialect = Dialect { decimal: Some(mark), ..Dialect::default() };
            assert_eq!(
                table_with(&text, &dialect).unwrap().columns[1].cells,
                Cells::Numbers(vec![value])
            );
        }
    }
    let latin = b"name,y\nJos\xe9,1\n";
    assert_says(table(latin), "line 2: this is not UTF-8");
    let dialect = Dialect { encoding: Some("latin1".into()), ..Dialect::default() };
    assert_eq!(shown(table_with(latin, &dialect)), "name=José y=[1.0]");
}

#[test]
fn faults_are_named_with_their_place() {
    for (text, message) in [
        ("", "has no rows"),
        ("a,b\n", "has no rows"),
        ("a,a\n1,2\n", "columns 1 and 2 are both named \"a\""),
        ("a,b\r\n1,2\r\n\r\n3,x\r\n", "row 2 (line 4), column \"b\": \"x\" is not a number"),
        ("a,b\n\"p\nq\",x\nr,2\n", "row 1 (line 2), column \"b\": \"x\" is not a number"),
        ("a,b\n1,2\n3,-inf\n", "\"-inf\" is not a finite number"),
        ("a;b\n1.5;2.5\n3.5;4,5\n", "does not go with the decimal mark"),
        ("a,b\n1,2\n3\n4,5\n", "line 3: expected 2 cells but found 1"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: expected 2 cells but found 3"),
        ("a,b\n1,x\n2,\"y\n3,z\n", "line 3: a quote opens"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4: the last row holds totals"),
        ("a,b\nMale,1\nmale,2\nmale,3\n", "spelled two ways"),
        ("PK\x03\x04", "zip archive"),
    ] {
        assert_says(table(text), message);
    }
    assert_says(table(&gzip(CLEAN)[..30]), "cannot read");
}

#[test]
fn a_fault_stays_in_its_column() {
    let table = table("a,b\n1,2\nx,3\n").unwrap();
    assert!(matches!(table.columns[0].cells, Cells::Unusable(Error::Mixed { .. })));
    assert_eq!(table.columns[1].cells, Cells::Numbers(vec![2.0, 3.0]));
}

#[test]
fn columns_asked_for_as_text_keep_their_spelling() {
    let file = saved("id,y\n007,1\n7,2\nx,3\nNA,4\n");
    let as_text = |names: &[String]| names.iter().map(|name| name == "id").collect();
    assert_says(read_table(file.path(), &Dialect::default(), &as_text), "id=007/7/x/? y=[1.0,");
}

#[test]
fn rows_keep_their_order_and_lines_across_batches() {
    let rows: String = (0..40_000).map(|row| format!("{row},1\r\n")).collect();
    let table = table(format!("a,b\r\n{rows}40000,x\r\n")).unwrap();
    assert!(table.columns[0].cells == Cells::Numbers((0..=40_000).map(f64::from).collect()));
    assert_says(Ok(table), "row 40001 (line 40002)");
}

#[test]
fn money_and_percentages_are_numbers() {
    assert_eq!(
        shown(table("a,b\n\"$5,123.40\",26.3%\n-$2,0\n($7.50),-4 %\n12,NA\n")),
        "a=[5123.4, -2.0, -7.5, 12.0] b=[26.3, 0.0, -4.0, NaN]"
    );
    assert_eq!(shown(table("a;b\n1.234,5 €;€9\n2 €;€-1\n")), "a=[1234.5, 2.0] b=[9.0, -1.0]");
    assert_says(table("a,b\n$1,1\n€2,2\n"), "\"€2\" stands among amounts in $");
    assert_says(table("a,b\n26%,1\n0.3,2\n"), "only some numbers have a % sign");
    assert_eq!(shown(table("a,b\n$,1\n$$,2\n$,3\n")), "a=$/$$/$ b=[1.0, 2.0, 3.0]");
}

#[test]
fn more_codes_mark_missing_cells() {
    let dialect = Dialect { missing: vec!["-9".into(), "?".into()], ..Dialect::default() };
    assert_eq!(
        shown(table_with("a,b\n?,x\n-9.0,-9\n2,?\n3,x\n", &dialect)),
        "a=[NaN, NaN, 2.0, 3.0] b=x/?/?/x"
    );
    assert_eq!(shown(table("#FID IID y\nf a -9\nf b 2\n")), "FID=f/f IID=a/b y=[NaN, 2.0]");
    assert_eq!(shown(table("id y\na -9\nb 2\n")), "id=a/b y=[-9.0, 2.0]");
}

#[test]
fn labels_may_start_with_a_long_run_of_a_numeric_code() {
    let dialect = Dialect { missing: vec!["-9".into()], ..Dialect::default() };
    let text = format!("site,y\n{}north,2\nsouth,3\n", "-9,1\n".repeat(40));
    assert_says(table_with(&text, &dialect), &format!("site={}north/south", "?/".repeat(40)));
}

#[test]
fn an_id_that_looks_like_a_number_keeps_its_spelling() {
    assert_eq!(shown(table("w,y\n10E1,1\n10A1,2\n10B1,3\n")), "w=10E1/10A1/10B1 y=[1.0, 2.0, 3.0]");
    assert_says(table("w,y\n1,1\nlow,2\nlow,3\n"), "\"low\" is not a number");
}

#[test]
fn a_missing_first_value_keeps_its_row() {
    assert_eq!(shown(table("y\nNA\n\"\"\n1.5\n")), "y=[NaN, NaN, 1.5]");
    for text in ["y\n\n1.5\n2\n", "y\n\nNA\n2\n", "y\n\na\nb\n"] {
        assert_says(table(text), "line 2: in a file of one column");
    }
    assert_says(table("NA\n1.5\n2\n"), "line 1 looks like data");
}

#[test]
fn binary_files_are_called_binary() {
    let floats: Vec<u8> = (1..500_u16).flat_map(|at| f32::from(at).sin().to_le_bytes()).collect();
    for bytes in [&floats[..], b"RDX3\nX\n\0\0\0\x03\0\x04\x03\x01\0\x03\x05\0\0\0\0\x05UTF-8"] {
        assert_says(table(bytes), "is binary data");
    }
}

#[test]
fn a_number_takes_one_sign() {
    assert_eq!(shown(table("a,b\n-1.5,+2\n-0,-.5e-1\n")), "a=[-1.5, -0.0] b=[2.0, -0.05]");
    for cell in ["--1", "+-1", "-"] {
        let read = table(format!("a,b\n1,2\n{cell},3\n")).unwrap();
        assert!(matches!(read.columns[0].cells, Cells::Unusable(_)), "{cell}");
    }
}
