//! The examples on the page of claims run as written.

use std::process::Command;

#[test]
fn verify_runs_the_claims_that_the_manual_names() {
    let page = include_str!("../../docs/claims.md");
    let examples: Vec<Vec<&str>> = page
        .lines()
        .filter_map(|line| line.strip_prefix("cargo xtask "))
        .map(|line| line.split_whitespace().take_while(|&word| word != "#").collect())
        .collect();
    assert!(!examples.is_empty());
    let run =
        |words: &[&str]| Command::new(env!("CARGO_BIN_EXE_xtask")).args(words).output().unwrap();
    for words in examples {
        let output = run(&words);
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && text.contains(&format!("{} holds", words[1])), "{text}");
        assert!(text.ends_with("1 passed, 0 failed\n"), "{text}");
    }
    assert!(!run(&["verify", "F99"]).status.success());
}
