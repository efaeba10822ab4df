//! The model file.

use anyhow::Result;
use checks::draw::Draw;
use eigenflow::{Error, from_bytes, load, save, to_bytes};

#[test]
fn a_damaged_or_newer_file_is_refused() -> Result<()> {
    let (features, target) = Draw::new(0, 0).additive(12);
    let model = checks::data::regression("rbf").fit(&features, &target)?.model;
    let bytes = to_bytes(&[&model])?;
    for at in 0..bytes.len() {
        assert!(matches!(from_bytes(&bytes[..at]), Err(Error::DamagedModel)), "cut at {at}");
        let mut changed = bytes.clone();
        changed[at] ^= 2;
        match (at, from_bytes(&changed)) {
            (0..16, Err(Error::NotAModel))
            | (16..20, Err(Error::NewerModel { supported: 1, .. }))
            | (20.., Err(Error::DamagedModel)) => (),
            (_, other) => panic!("a change at {at} gave {other:?}"),
        }
    }
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("fit.model");
    save(&path, &[&model])?;
    assert!(
        save(&folder.path().join("absent/fit.model"), &[&model]).is_err()
            && save(folder.path(), &[&model]).is_err()
    );
    assert_eq!(
        (to_bytes(&[&load(&path)?[0]])?, std::fs::read_dir(folder.path())?.count()),
        (bytes, 1)
    );
    Ok(())
}
