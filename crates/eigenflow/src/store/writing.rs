//! From models to the schema.

use std::sync::Arc;

use eigenflow_genotypes::Marker;
use eigenflow_kernels::Kind;
use nalgebra::DMatrix;

use super::format2 as schema;
use crate::Model;
use crate::encoding::{Encoding, Rule};
use crate::model::Predictor;

fn matrix(matrix: &DMatrix<f64>) -> schema::Matrix {
    schema::Matrix {
        rows: matrix.nrows(),
        columns: matrix.ncols(),
        values: matrix.as_slice().to_vec(),
    }
}

fn rules(encoding: &Encoding) -> Vec<(String, schema::Rule)> {
    let stored = |rule: &Rule| match rule.clone() {
        Rule::Number { mean, centre, scale, range } => {
            schema::Rule::Number { mean, centre, scale, range }
        }
        Rule::Indicators { levels, shares } => schema::Rule::Indicators { levels, shares },
    };
    encoding.0.iter().map(|(name, rule)| (name.clone(), stored(rule))).collect()
}

/// The position of a `shared` value among those `seen`, which gain it if it is new.
fn place<'a, T>(seen: &mut Vec<&'a Arc<T>>, shared: &'a Arc<T>) -> usize {
    seen.iter().position(|known| Arc::ptr_eq(known, shared)).unwrap_or_else(|| {
        seen.push(shared);
        seen.len() - 1
    })
}

pub fn file(models: &[&Model]) -> schema::File {
    let (mut tables, mut points, mut placements) = (Vec::new(), Vec::new(), Vec::new());
    let mut panels = Vec::new();
    let mut file = schema::File::default();
    for model in models {
        let predictor = match &model.predictor {
            Predictor::Linear => schema::Predictor::Linear,
            Predictor::Kernel(kernel, training) => {
                let rows = place(&mut points, training);
                match kernel.kind() {
                    Kind::Rbf { gamma } => schema::Predictor::Rbf { rows, gamma },
                    Kind::Ntk { depth, inputs } => schema::Predictor::Ntk { rows, depth, inputs },
                }
            }
            Predictor::Supplied(placement) => {
                schema::Predictor::Supplied { placement: place(&mut placements, placement) }
            }
            Predictor::Markers(panel) => {
                schema::Predictor::Markers { panel: place(&mut panels, panel) }
            }
            Predictor::Network(network, units) => {
                let layers = network.layers().iter();
                let layers =
                    layers.map(|layer| (matrix(&layer.weights), layer.biases.as_slice().to_vec()));
                schema::Predictor::Network {
                    layers: layers.collect(),
                    mean: units.mean,
                    deviation: units.deviation,
                }
            }
        };
        let outcome = match &model.classes {
            Some(classes) => schema::Outcome::Classes {
                labels: classes.labels.clone(),
                temperature: classes.temperature,
                left_out_accuracy: classes.left_out_accuracy,
            },
            None => schema::Outcome::Number {
                residuals: model.left_out.sizes.clone(),
                predictions: model.left_out.predictions.clone(),
            },
        };
        file.models.push(schema::Model {
            target: model.target.clone(),
            table: place(&mut tables, &model.preprocessing),
            predictor,
            weights: matrix(&model.weights),
            unpenalized: matrix(&model.unpenalized),
            outcome,
        });
    }
    for table in tables {
        let [features, covariates, offset] =
            [&table.features, &table.covariates, &table.offset].map(rules);
        let (given, intercept) = (table.given.clone(), table.intercept);
        file.tables.push(schema::Table { given, features, covariates, offset, intercept });
    }
    for (centred, centre, from_zero) in points.iter().map(|points| points.parts()) {
        let (centre, from_zero) = (centre.to_vec(), from_zero.to_vec());
        file.rows.push(schema::Rows { centred: matrix(centred), centre, from_zero });
    }
    for placement in placements {
        let (columns, ids) = (placement.columns.clone(), placement.ids.clone());
        file.placements.push(schema::Placement { size: placement.size, columns, ids });
    }
    for panel in panels {
        let stored = |(Marker { name, chromosome, position, alleles }, mean)| schema::Marker {
            name,
            chromosome,
            position,
            alleles,
            mean,
        };
        file.panels.push(panel.0.iter().cloned().map(stored).collect());
    }
    file
}
