//! Every example in the help and in the docs runs as written.

use std::path::Path;

use crate::Scratch;

fn run_examples(scratch: &Scratch, text: &str) -> usize {
    let examples: Vec<&str> = text
        .lines()
        .filter_map(|line| {
            line.trim().strip_prefix("eigenflow ").filter(|rest| rest.contains("--"))
        })
        .collect();
    examples.iter().for_each(|line| assert!(!scratch.run(line).0.is_empty()));
    examples.len()
}

#[test]
fn the_examples_run() {
    let (scratch, root) = (Scratch::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    std::fs::create_dir_all(scratch.path().join("checks/data")).unwrap();
    for name in ["checks/data/diabetes.csv", "checks/data/digits_odd.csv"] {
        scratch.write(name, std::fs::read(root.join(name)).unwrap());
    }
    for page in ["README.md", "docs/command.md", "docs/tables.md", "docs/curves.md"] {
        assert!(
            run_examples(&scratch, &std::fs::read_to_string(root.join(page)).unwrap()) > 0,
            "{page}"
        );
    }
    for command in ["fit", "predict", "curve", "filters", "train"] {
        assert!(
            run_examples(&scratch, &scratch.run(&format!("{command} --help")).0) > 0,
            "{command}"
        );
    }
}

#[test]
fn the_readme_shows_what_its_first_fit_prints() {
    let readme = include_str!("../../../../README.md");
    let line = readme.lines().find_map(|line| line.split_once("--bin eigenflow -- ")).unwrap().1;
    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(Scratch::new().run(&line.replace("checks/data/", "")).0, shown);
}
