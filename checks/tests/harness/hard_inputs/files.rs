//! The model file.

use anyhow::Result;
use checks::data::regression;
use checks::draw::Draw;
use eigenflow::{Column, Error, Training, from_bytes, load, save, to_bytes};

#[test]
fn a_damaged_or_newer_file_is_refused() -> Result<()> {
    let (features, target) = Draw::new(0, 0).additive(12);
    let model = regression("rbf").fit(&features, &target)?.model;
    let bytes = to_bytes(&[&model])?;
    for at in 0..bytes.len() {
        assert!(matches!(from_bytes(&bytes[..at]), Err(Error::DamagedModel)), "cut at {at}");
        let mut changed = bytes.clone();
        changed[at] ^= 4;
        match (at, from_bytes(&changed)) {
            (0..16, Err(Error::NotAModel))
            | (16..20, Err(Error::NewerModel { supported: 2, .. }))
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

/// With its checksum mended, no change of one byte may make a model panic.
#[test]
fn a_file_whose_sizes_disagree_is_refused() -> Result<()> {
    const BODY: usize = 24;
    let (features, target) = Draw::new(0, 0).additive(6);
    let features = features.columns(0, 2).into_owned();
    let (inputs, column) = ((&features).into(), (&target).into());
    let network = Training { width: 2, ..Training::default() }.run(&inputs, &column, None)?.fitted;
    let classes =
        checks::claims::promises::classes(&target.map_with_location(|row, _, _| (row % 2) as f64))?;
    let fits = [
        network,
        regression("ntk").fit(&features, &target)?,
        regression("linear").fit(&features, classes)?,
    ];
    let current = to_bytes(&fits.each_ref().map(|fit| &fit.model))?;
    for bytes in [&current[..], include_bytes!("../../../data/format-1.model")] {
        let mut refused = 0;
        for (at, change) in (BODY..bytes.len()).flat_map(|at| [(at, 1), (at, 2)]) {
            let mut changed = bytes.to_vec();
            changed[at] ^= change;
            let checksum = crc32fast::hash(&changed[BODY..]).to_le_bytes();
            changed[BODY - 4..BODY].copy_from_slice(&checksum);
            match from_bytes(&changed) {
                Err(error) => refused += usize::from(matches!(error, Error::DamagedModel)),
                Ok(models) => models.iter().for_each(|model| {
                    let widths =
                        model.predict(&inputs).map(|found| model.half_widths(&found.values, 0.5));
                    drop((widths, model.linear_part(), model.kernel()));
                }),
            }
        }
        assert!(refused > 100, "{refused}");
    }
    Ok(())
}

#[test]
fn targets_share_their_training_rows_in_the_file() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, targets) = (draw.matrix(50, 200), draw.matrix(50, 20));
    let fits = regression("rbf")
        .fit_each((&features).into(), &Column::of_columns(targets.as_slice(), 50))?;
    let models: Vec<_> = fits.iter().map(|fit| &fit.model).collect();
    let bytes = to_bytes(&models)?;
    assert!(bytes.len() < 3 * to_bytes(&models[..1])?.len() / 2);
    let opened = from_bytes(&bytes)?;
    assert_eq!(to_bytes(&opened.iter().collect::<Vec<_>>())?, bytes);
    assert_eq!(opened[19].predict(&(&features).into())?.values, fits[19].predict(&features)?);
    Ok(())
}
