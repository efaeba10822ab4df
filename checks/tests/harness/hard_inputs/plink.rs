//! PLINK's and GCTA's files, whole and damaged.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checks::cohort;
use checks::draw::Draw;
use eigenflow::genotypes::{Marker, MarkerCounts, Panel, companions, is_kinship, read_kinship};
use eigenflow::{Genotypes, Operator};
use eigenflow_tables::Dialect;
use nalgebra::DMatrix;

use crate::{assert_near, assert_refused};

const HEADER: &str = "FID IID PAT MAT SEX PHENOTYPE";

fn write(folder: &Path, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
    fs::write(folder.join(name), contents)?;
    Ok(folder.join(name))
}

/// Three people with 2, 1 and 0 copies at each of the markers on these `lines` of a .bim file.
fn three_people(folder: &Path, lines: &[&str]) -> Result<Genotypes> {
    let path = folder.join("three.bed");
    cohort::write_bed(&path, &DMatrix::from_fn(3, lines.len(), |row, _| 2.0 - row as f64))?;
    write(folder, "three.bim", lines.join("\n"))?;
    Ok(Genotypes::read(path)?)
}

#[test]
fn a_lost_or_an_added_person_is_noticed() -> Result<()> {
    let (folder, mut draw) = (tempfile::tempdir()?, Draw::new(0, 0));
    let path = folder.path().join("a.bed");
    let mut read = |written: usize, listed: usize, markers: usize| {
        cohort::write_bed(&path, &cohort::counts(&mut draw, written, markers, 1, 0.05))?;
        write(
            folder.path(),
            "a.fam",
            (0..listed).map(|at| format!("f p{at} 0 0 0 1\n")).collect::<String>(),
        )?;
        anyhow::Ok(Genotypes::read(&path)?.size())
    };
    for people in 5..=8 {
        assert_eq!(read(people, people, 100)?, people);
    }
    for people in 6..=8 {
        assert_refused!(read(people, people - 1, 100), "calls for more than");
        assert_refused!(read(people - 1, people, 100), "only padding");
    }
    assert_eq!(read(6, 7, 99)?, 7);
    assert_refused!(read(8, 9, 100), "has 203 bytes");
    for (bytes, words) in [([0x6c, 0x1b, 0], "old layout"), ([0x6c, 0x1c, 1], "does not begin")] {
        assert_refused!(Genotypes::read(write(folder.path(), "a.bed", bytes)?), words);
    }
    assert_eq!(companions(&path), ["bim", "fam"].map(|ending| path.with_extension(ending)));
    assert!(companions(Path::new("a.raw")).is_empty());
    Ok(())
}

#[test]
fn only_placed_autosomes_are_used() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let counts = |lines: &[&str]| anyhow::Ok(three_people(folder.path(), lines)?.counts());
    let expected = |used, not_autosomal, unplaced| MarkerCounts {
        used,
        not_autosomal,
        unplaced,
        ..MarkerCounts::default()
    };
    let [human, skipped] = ["23 a 0 0 A G", "1 b 0 -1 A G"];
    assert_eq!(counts(&[human, skipped, "chrMT c 0 1e+05 A G", "1 d 0 0 A G"])?, expected(1, 2, 1));
    assert_eq!(counts(&[human, "x c 0 1 A G"])?, expected(1, 1, 0));
    assert_eq!(counts(&[human, "27 c 0 1 A G"])?, expected(2, 0, 0));
    assert_refused!(counts(&["1 a 0 inf A G"]), "for a position on line 1");
    assert_refused!(counts(&[human, "1 a 0 1 A"]), "5 cell(s), and not a marker's six, on line 2");
    Ok(())
}

#[test]
fn markers_are_found_again_by_name_allele_and_place() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let marker = |name: &str, position, alleles: [&str; 2]| {
        (
            Marker {
                name: name.into(),
                chromosome: "1".into(),
                position,
                alleles: alleles.map(String::from),
            },
            0.5,
        )
    };
    let panel = Panel(vec![
        marker("a", 1, ["A", "G"]),
        marker(".", 2, ["A", "G"]),
        marker(".", 3, ["A", "G"]),
        marker("d", 4, ["C", "0"]),
    ]);
    let effects = DMatrix::from_vec(4, 1, vec![1.0, 10.0, 100.0, 1000.0]);
    // The first person's centred count is 1.5, or −0.5 of the other allele.
    let score = |lines: &[&str]| {
        let scores = panel.score(&three_people(folder.path(), lines)?, &effects)?;
        anyhow::Ok((scores.values[0], scores.absent))
    };
    assert_eq!(
        score(&["1 . 0 3 g a", "2 a 0 9 A .", "1 . 0 2 A G", "1 d 0 4 T C"])?,
        (1.5 + 15.0 - 50.0 - 500.0, 0)
    );
    assert_eq!(score(&["1 a 0 1 0 A", "1 d 0 4 C T"])?, (-0.5 + 1500.0, 2));
    assert_eq!(
        score(&["1 a 0 1 0 0", "1 . 0 2 A C", "1 . 0 2 A G", "1 d 0 4 C 0"])?,
        (15.0 + 1500.0, 2)
    );
    assert_refused!(score(&["1 a 0 1 A G"]), "lacks 3 of the model's 4");
    assert_refused!(score(&["1 a 0 1 T C", "1 d 0 4 C T"]), "such as a with T/C for A/G");
    Ok(())
}

#[test]
fn a_raw_file_gives_its_calls_and_its_people() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let dialect = Dialect { missing: vec!["x1".into(), "7".into()], ..Dialect::default() };
    let read = |text: &str| {
        let path = write(folder.path(), "a.raw", format!("{HEADER} {text}"))?;
        assert!(Genotypes::are_in(&path, &dialect));
        anyhow::Ok(Genotypes::read_as(&path, &dialect)?)
    };
    let genotypes = read("a_a(/g) b\nf 1 0 0 1 2 2.0 0\nf 2 0 0 2 0 1 NA\ng 1 0 0 0 1 0.0 x1")?;
    assert_eq!(genotypes.markers()[0].alleles, ["A", "G"]);
    assert_eq!((genotypes.counts().used, genotypes.counts().monomorphic), (1, 1));
    let calls = DMatrix::from_vec(3, 1, vec![1.0, 0.0, -1.0]);
    assert_near!(genotypes.to_dense()?, &calls * calls.transpose() * 2.0, 1e-15);
    let columns = |genotypes: &Genotypes| format!("{:?}", genotypes.people().columns());
    assert_eq!(
        columns(&genotypes.select(&[2, 1, 0])?),
        r#"[("SEX", [NaN, 2.0, 1.0]), ("PHENOTYPE", [1.0, NaN, 2.0])]"#
    );
    assert!(genotypes.select(&[3]).is_err());
    assert!(format!("{genotypes:?}").starts_with("Genotypes(3 people, 2 markers"));

    let phenotypes = |cells: &[&str]| {
        let lines = cells.iter().enumerate().map(|(at, cell)| format!("\nf {at} 0 0 0 {cell} 1"));
        anyhow::Ok(columns(&read(&format!("a_A{}", lines.collect::<String>()))?))
    };
    let expected = r#"[("PHENOTYPE", [0.0, 1.0, NaN, NaN, NaN, NaN, NaN])]"#;
    assert_eq!(phenotypes(&["0", "1", "-9", "NA", "inf", "7", "x1"])?, expected);
    assert_eq!(phenotypes(&["0", "2", "9"])?, r#"[("PHENOTYPE", [0.0, 2.0, 9.0])]"#);
    assert_refused!(phenotypes(&["1,5"]), "for a phenotype on line 2");
    assert_refused!(read("a_A\nf 1 0 0 0 1 0.5"), "a call is 0, 1, 2 or NA");
    assert_refused!(read("a_A\nf 1 0 0 0 1 1 1"), "8 cell(s) on line 2, and 7");
    assert_refused!(read("a_A\nf 1 0 0 0 1 1\nf 1 0 0 0 1 1"), "\"f 1\" twice");
    assert_refused!(read("a_A a_HET"), "dominance");
    assert_refused!(read("a_A"), "no people");
    assert!(!Genotypes::are_in(&write(folder.path(), "b.raw", "x y\n1 2")?, &dialect));
    assert!(!Genotypes::are_in(&write(folder.path(), "b.txt", HEADER)?, &dialect));
    Ok(())
}

#[test]
fn every_layout_of_a_kinship_gives_its_matrix() -> Result<()> {
    const SIZE: usize = 70;
    let folder = tempfile::tempdir()?;
    let matrix = DMatrix::from_fn(SIZE, SIZE, |i, j| (1 + i.max(j) * SIZE + i.min(j)) as f64);
    let read = |name: &str, contents: &[u8]| {
        let path = write(folder.path(), name, contents)?;
        assert!(is_kinship(&path));
        let found = read_kinship(&path, &Dialect::default())?;
        anyhow::Ok(DMatrix::from_row_slice(found.rows, found.columns, &found.values))
    };
    let text = |cell: &dyn Fn(usize, usize) -> Option<f64>| {
        let line = |i| {
            (0..SIZE)
                .filter_map(|j| cell(i, j))
                .map(|value| value.to_string())
                .collect::<Vec<_>>()
                .join("\t")
        };
        (0..SIZE).map(line).collect::<Vec<_>>().join("\n").into_bytes()
    };
    let triangle = text(&|i, j| (j <= i).then(|| matrix[(i, j)]));
    assert_eq!(read("k.rel", &triangle)?, matrix);
    assert_eq!(read("k.rel", &text(&|i, j| Some(matrix.lower_triangle()[(i, j)])))?, matrix);
    assert_eq!(read("k.rel", b"1 0\n2 3\n4 5")?.shape(), (3, 2));
    assert_eq!(read("k.rel", b"1 7\n2 3")?[(0, 1)], 7.0);
    assert_refused!(read("k.rel", b"1\n2 3\n4 5 nan"), "NaN in row 3, column 3");
    assert_refused!(read("k.rel", b"1\n2 3\n4 inf 6"), "inf in row 3, column 2");
    assert_refused!(read("k.rel", b"1\n2 3\n4 5"), "2 number(s) on line 3, where a triangle has 3");

    let lower = (0..SIZE).flat_map(|i| (0..=i).map(move |j| (i, j)));
    let binary: Vec<u8> = lower.flat_map(|at| (matrix[at] as f32).to_le_bytes()).collect();
    assert_refused!(read("k.grm.bin", &binary), "needs its ids");
    let ids: String = (0..SIZE).map(|at| format!("f\tp{at}\n")).collect();
    write(folder.path(), "k.grm.id", &ids)?;
    write(folder.path(), "k.rel.id", &ids)?;
    assert_eq!((read("k.grm.bin", &binary)?, read("k.rel", &triangle)?), (matrix.clone(), matrix));
    assert_refused!(read("k.grm.bin", &binary[4..]), "take 9940;");
    assert_refused!(read("k.rel", b"1\n2 3"), "has 2 rows");
    assert!(!is_kinship(Path::new("k.csv")));
    Ok(())
}
