//! PLINK's files, from .bed to h² and predictions.

use serde_json::{Value, json};

use crate::{Scratch, assert_close};

const PEOPLE: usize = 122;
const MARKERS: usize = 150;
const FIT: &str = "--target y --covariates sex --filter ridge --stop reml";

/// A number in [0, 1) that depends irregularly on its arguments.
fn scatter(first: usize, second: usize) -> f64 {
    (((first * 1009 + second * 31 + 1) as f64).sin() * 43_758.545_3).rem_euclid(1.0)
}

fn count(person: usize, marker: usize) -> usize {
    (0..2).filter(|copy| scatter(person, 2 * marker + copy) < 0.35).count()
}

/// IIDs repeat from one family to the next.
fn id(person: usize) -> String {
    format!("f{} p{}", person / 3, person % 3)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

/// Writes a .bed file with these `markers`, of which the `swapped` ones count the other allele.
fn write_bed(scratch: &Scratch, stem: &str, markers: &[usize], swapped: fn(usize) -> bool) {
    let (mut bed, mut bim) = (vec![0x6c, 0x1b, 0x01], String::new());
    for &marker in markers {
        let (codes, alleles) =
            if swapped(marker) { ([0, 2, 3], "G A") } else { ([3, 2, 0], "A G") };
        let codes: Vec<u8> = (0..PEOPLE).map(|person| codes[count(person, marker)]).collect();
        bed.extend(
            codes.chunks(4).map(|four| four.iter().rev().fold(0, |byte, code| byte << 2 | code)),
        );
        bim += &format!("1 rs{marker} 0 {marker} {alleles}\n");
    }
    scratch.write(&format!("{stem}.bed"), bed);
    scratch.write(&format!("{stem}.bim"), bim);
    let person =
        |at: usize| format!("{} 0 0 {} {}", id(at), 1 + at % 2, 1 + usize::from(value(at) > 0.0));
    scratch.write(&format!("{stem}.fam"), lines(PEOPLE, person));
}

fn value(person: usize) -> f64 {
    let effect = |marker| (count(person, marker) as f64 - 0.7) * (scatter(999, marker) - 0.5);
    (0..MARKERS).map(effect).sum::<f64>() + 6.0 * (scatter(person, 999) - 0.5)
}

/// g.bed, and traits.txt in another order and without the first ten people.
fn cohort() -> Scratch {
    let scratch = Scratch::new();
    write_bed(&scratch, "g", &Vec::from_iter(0..MARKERS), |_| false);
    let row = |at: usize| format!("{} {}", id(PEOPLE - 1 - at), value(PEOPLE - 1 - at));
    scratch.write("bare.txt", lines(PEOPLE - 10, row));
    let with_sex = |at: usize| format!("{} {}", row(at), 1 + (PEOPLE - 1 - at) % 2);
    scratch.write("traits.txt", format!("FID IID y sex\n{}", lines(PEOPLE - 10, with_sex)));
    scratch
}

fn kinship() -> Vec<Vec<f64>> {
    let standardized = |marker| {
        let counts = (0..PEOPLE).map(|person| count(person, marker) as f64);
        let mean = counts.clone().sum::<f64>() / PEOPLE as f64;
        counts.map(|count| (count - mean) / (mean * (1.0 - mean / 2.0)).sqrt()).collect()
    };
    let columns: Vec<Vec<f64>> = (0..MARKERS).map(standardized).collect();
    let entry =
        |a: usize, b: usize| columns.iter().map(|z| z[a] * z[b]).sum::<f64>() / MARKERS as f64;
    (0..PEOPLE).map(|a| (0..PEOPLE).map(|b| entry(a, b)).collect()).collect()
}

fn write_kinships(scratch: &Scratch) {
    let kinship = kinship();
    let text = |row: &[f64]| row.iter().map(f64::to_string).collect::<Vec<_>>().join("\t");
    let lower = (0..PEOPLE).flat_map(|row| &kinship[row][..=row]);
    scratch
        .write("k.grm.bin", Vec::from_iter(lower.flat_map(|&entry| (entry as f32).to_le_bytes())));
    scratch.write("square.rel", lines(PEOPLE, |row| text(&kinship[row])));
    scratch.write("lower.rel", lines(PEOPLE, |row| text(&kinship[row][..=row])));
    scratch.write(
        "zeros.rel",
        lines(PEOPLE, |row| text(&kinship[row][..=row]) + &"\t0".repeat(PEOPLE - 1 - row)),
    );
    for name in ["k.grm.id", "square.rel.id", "lower.rel.id", "zeros.rel.id"] {
        scratch.write(name, lines(PEOPLE, id));
    }
}

fn write_raw(scratch: &Scratch, name: &str, allele: char) {
    let headings: String = (0..MARKERS).map(|marker| format!(" rs{marker}_{allele}")).collect();
    let row = |person: usize| {
        let counts = (0..MARKERS).map(|marker| count(person, marker));
        let counts =
            counts.map(|count| format!(" {}", if allele == 'A' { count } else { 2 - count }));
        format!("{} 0 0 {} -9{}", id(person), 1 + person % 2, counts.collect::<String>())
    };
    scratch.write(name, format!("FID IID PAT MAT SEX PHENOTYPE{headings}\n{}", lines(PEOPLE, row)));
}

/// The last cells of each row of a CSV text, by the cells before them.
fn by_id(csv: &str, cells: usize) -> std::collections::BTreeMap<String, Vec<f64>> {
    let row = |line: &str| {
        let all: Vec<&str> = line.split(',').collect();
        let (id, numbers) = all.split_at(all.len() - cells);
        (id.join(" "), numbers.iter().map(|cell| cell.parse().unwrap()).collect())
    };
    csv.lines().skip(1).map(row).collect()
}

#[test]
fn every_form_of_the_genotypes_gives_one_fit() {
    let scratch = cohort();
    write_kinships(&scratch);
    write_raw(&scratch, "g.raw", 'A');
    let fit = |source: &str| {
        let fit = scratch.fit(&format!("{source} {FIT} --effects e.csv"));
        (fit, by_id(&String::from_utf8(scratch.read("e.csv")).unwrap(), 3))
    };
    let (expected, effects) = fit("g.bed --join traits.txt");
    assert_eq!((&expected["n"], effects.len()), (&json!(PEOPLE - 10), PEOPLE));
    assert!(effects[&id(0)][2] < effects[&id(50)][2], "a record of one's own adds reliability");
    let kernels = ["k.grm.bin", "square.rel", "lower.rel", "zeros.rel"];
    let sources = kernels.map(|name| format!("traits.txt --gram {name}"));
    for source in sources.iter().map(String::as_str).chain(["g.raw --join traits.txt"]) {
        let (found, its_effects) = fit(source);
        for field in ["/reml/heritability", "/reml/heritability_std_error", "/std_errors/sex"] {
            assert_close(found.pointer(field).unwrap(), expected.pointer(field).cloned(), 1e-5);
        }
        assert_eq!(its_effects.len(), PEOPLE);
        for (id, numbers) in &effects {
            approx::assert_abs_diff_eq!(numbers[..], its_effects[id][..], epsilon = 1e-4);
        }
    }
    let bare = scratch.fit("g.bed --join bare.txt --target V3 --covariates sex --filter ridge");
    assert_close(&bare["reml"]["heritability"], expected["reml"]["heritability"].clone(), 1e-9);
}

#[test]
fn new_people_are_predicted_by_marker_and_allele() {
    let scratch = cohort();
    scratch.run("fit g.bed --join traits.txt --target y --filter ridge --save m --effects e.csv");
    let effects = by_id(&String::from_utf8(scratch.read("e.csv")).unwrap(), 3);
    write_bed(&scratch, "new", &Vec::from_iter((0..MARKERS + 9).rev()), |marker| marker % 3 == 0);
    write_raw(&scratch, "new.raw", 'G');
    for name in ["g.bed", "new.bed", "new.raw"] {
        let predictions = by_id(&scratch.run(&format!("predict m {name}")).0, 1);
        assert_eq!(predictions.len(), PEOPLE);
        for (id, prediction) in predictions {
            approx::assert_abs_diff_eq!(prediction[0], effects[&id][0], epsilon = 1e-10);
        }
    }
    write_bed(&scratch, "new", &Vec::from_iter(5..MARKERS), |_| false);
    assert!(scratch.run("predict m new.bed").1.contains("5 of the model's markers are absent"));
    let flipped = String::from_utf8(scratch.read("new.bim")).unwrap().replacen("A G", "T C", 1);
    scratch.write("new.bim", flipped);
    scratch.refuses("predict m new.bed", "rs5 with T/C for A/G");
    write_bed(&scratch, "new", &Vec::from_iter(100..MARKERS), |_| false);
    scratch.refuses("predict m new.bed", "new.bed lacks 100 of the model's 150 markers");
    scratch.refuses("predict m traits.txt", "fitted on genotypes");
}

#[test]
fn markers_that_are_left_out_are_counted() {
    let scratch = cohort();
    let chromosome = |at: usize| ["23", "chrY", "MT"].get(at).copied().unwrap_or("1");
    let position = |at: usize| if at == 3 { -9 } else { 1 };
    scratch.write(
        "g.bim",
        lines(MARKERS, |at| format!("{} rs{at} 0 {} A G", chromosome(at), position(at))),
    );
    let (mut bed, width) = (scratch.read("g.bed"), PEOPLE.div_ceil(4));
    bed[3 + 4 * width..][..width].fill(0);
    scratch.write("g.bed", bed);
    let fit = scratch.fit(&format!("g.bed --join traits.txt {FIT}"));
    let counts = json!({"used": 145, "not_autosomal": 3, "unplaced": 1, "monomorphic": 1, "missing_calls": 0});
    assert_eq!(fit["preprocessing"]["markers"], counts);
    write_bed(&scratch, "rest", &Vec::from_iter(5..MARKERS), |_| false);
    let rest = scratch.fit(&format!("rest.bed --join traits.txt {FIT}"));
    assert_close(&fit["reml"]["heritability"], rest["reml"]["heritability"].clone(), 1e-9);
}

#[test]
fn a_binary_trait_is_on_the_observed_scale() {
    let scratch = cohort();
    assert!(scratch.run("fit g.bed --filter ridge").0.contains("on the observed scale"));
    let [numbers, classes]: [Value; 2] = ["", "--categorical PHENOTYPE"]
        .map(|option| scratch.fit(&format!("g.bed --filter ridge {option}")));
    for field in ["heritability", "heritability_std_error"] {
        assert_close(&classes["reml"][field], numbers["reml"][field].clone(), 1e-8);
    }
    assert!(!scratch.run(&format!("fit g.bed --join traits.txt {FIT}")).0.contains("observed"));
}

#[test]
fn the_lanczos_solver_leaves_families_out() {
    let scratch = cohort();
    let line = "g.bed --join traits.txt --target y --filter ridge --group FID";
    let fit = scratch.fit(&format!("{line} --solver lanczos"));
    assert_eq!((&fit["solver"], &fit["preprocessing"]["groups"]), (&json!("lanczos"), &json!(38)));
    assert_close(
        &fit["reml"]["heritability"],
        scratch.fit(line)["reml"]["heritability"].clone(),
        1e-6,
    );
    assert!(
        scratch
            .run(&format!("fit {line} --solver lanczos --effects e.csv"))
            .1
            .contains("left empty")
    );
}

#[test]
fn a_damaged_file_is_named() {
    let scratch = cohort();
    write_kinships(&scratch);
    write_raw(&scratch, "g.raw", 'A');
    let shorter = |bytes: &[u8]| bytes[..bytes.len() - 7].to_vec();
    let less_a_line =
        |bytes: &[u8]| bytes[bytes.iter().position(|&byte| byte == b'\n').unwrap() + 1..].to_vec();
    let another = |bytes: &[u8]| [bytes, b"f p 0 0 1 1\n"].concat();
    type Damage<'a> = &'a dyn Fn(&[u8]) -> Vec<u8>;
    let cases: [(&str, Damage<'_>, &str); 11] = [
        ("g.bed", &shorter, "g.bed"),
        ("g.bed", &|bytes| bytes[1..].to_vec(), "g.bed"),
        ("g.bim", &shorter, "g.bed"),
        ("g.bim", &less_a_line, "g.bed"),
        ("g.fam", &less_a_line, "g.bed"),
        ("g.fam", &another, "g.bed"),
        ("g.raw", &shorter, "g.raw"),
        ("k.grm.bin", &shorter, "traits.txt --gram k.grm.bin"),
        ("k.grm.id", &less_a_line, "traits.txt --gram k.grm.bin"),
        ("lower.rel", &less_a_line, "traits.txt --gram lower.rel"),
        ("lower.rel.id", &less_a_line, "traits.txt --gram lower.rel"),
    ];
    for (name, damage, source) in cases {
        let whole = scratch.read(name);
        scratch.write(name, damage(&whole));
        scratch.refuses(&format!("fit {source}"), name);
        scratch.write(name, whole);
    }
    scratch.refuses("fit g.bed --filter ridge --effects g.fam", "already reads");
    scratch.refuses("fit g.bed --effects e.csv", "--filter ridge");
    scratch.refuses("fit g.bed --kernel rbf", "kinship");
    scratch.write(
        "coded.txt",
        lines(PEOPLE, |at| format!("{} {}", id(at), if at == 4 { -9 } else { at as i32 })),
    );
    scratch.refuses("fit g.bed --join coded.txt --target V3", "--na -9");
}
