//! Format 1, which is only read. Its types must never change: postcard follows the order of the fields.

use serde::Deserialize;

use super::format2::{self as current, Matrix};

#[derive(Deserialize)]
pub struct Model {
    target: String,
    preprocessing: Preprocessing,
    predictor: Predictor,
    weights: Vector,
    unpenalized: Vector,
    residuals: Vec<f64>,
}

#[derive(Deserialize)]
struct Vector {
    values: Vec<f64>,
    rows: usize,
}

#[derive(Deserialize)]
struct Columns {
    values: Vec<f64>,
    rows: usize,
    columns: usize,
}

#[derive(Deserialize)]
struct Preprocessing {
    given: Vec<String>,
    features: Vec<(String, Rule)>,
    covariates: Vec<(String, Rule)>,
    offset: Vec<(String, Rule)>,
    intercept: bool,
}

#[derive(Deserialize)]
enum Rule {
    Number { mean: f64, centre: f64, scale: f64 },
    Indicators { levels: Vec<String>, shares: Vec<f64> },
}

#[derive(Deserialize)]
enum Predictor {
    Linear,
    Kernel(Kernel, Points),
    Supplied { size: usize, columns: Vec<usize>, ids: Option<Vec<String>> },
    Network { layers: Vec<(Columns, Vector)>, mean: f64, deviation: f64 },
}

#[derive(Deserialize)]
enum Kernel {
    Rbf(f64),
    Ntk(usize),
}

#[derive(Deserialize)]
struct Points {
    centred: Columns,
    centre: Vec<f64>,
    /// Each row's squared distance from the centre. It is computed again, with the same result.
    _from_centre: Vec<f64>,
    from_zero: Vec<f64>,
}

impl From<Vector> for Matrix {
    fn from(Vector { values, rows }: Vector) -> Self {
        Self { rows, columns: 1, values }
    }
}

impl From<Columns> for Matrix {
    fn from(Columns { values, rows, columns }: Columns) -> Self {
        Self { rows, columns, values }
    }
}

fn rules(rules: Vec<(String, Rule)>) -> Vec<(String, current::Rule)> {
    let migrated = |rule| match rule {
        Rule::Number { mean, centre, scale } => {
            current::Rule::Number { mean, centre, scale, range: None }
        }
        Rule::Indicators { levels, shares } => current::Rule::Indicators { levels, shares },
    };
    rules.into_iter().map(|(name, rule)| (name, migrated(rule))).collect()
}

/// The position of `item` in a `list`, which gains it unless it has its equal.
fn place<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// The same models in format 2. As in format 1, all their intervals have one width, and the ntk
/// kernel counts each indicator as an input.
pub fn migrate(models: Vec<Model>) -> current::File {
    let mut file = current::File::default();
    for Model { target, preprocessing, predictor, weights, unpenalized, residuals } in models {
        let Preprocessing { given, features, covariates, offset, intercept } = preprocessing;
        let [features, covariates, offset] = [features, covariates, offset].map(rules);
        let table = current::Table { given, features, covariates, offset, intercept };
        let predictor = match predictor {
            Predictor::Linear => current::Predictor::Linear,
            Predictor::Kernel(kernel, Points { centred, centre, from_zero, .. }) => {
                let rows = place(
                    &mut file.rows,
                    current::Rows { centred: centred.into(), centre, from_zero },
                );
                match kernel {
                    Kernel::Rbf(gamma) => current::Predictor::Rbf { rows, gamma },
                    Kernel::Ntk(depth) => current::Predictor::Ntk { rows, depth, inputs: None },
                }
            }
            Predictor::Supplied { size, columns, ids } => current::Predictor::Supplied {
                placement: place(&mut file.placements, current::Placement { size, columns, ids }),
            },
            Predictor::Network { layers, mean, deviation } => {
                let layers =
                    layers.into_iter().map(|(weights, biases)| (weights.into(), biases.values));
                current::Predictor::Network { layers: layers.collect(), mean, deviation }
            }
        };
        file.models.push(current::Model {
            target,
            table: place(&mut file.tables, table),
            predictor,
            weights: weights.into(),
            unpenalized: unpenalized.into(),
            outcome: current::Outcome::Number { residuals, predictions: None },
        });
    }
    file
}
