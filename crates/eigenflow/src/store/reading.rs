//! From the schema to models. A checksum does not show that sizes agree, so each step checks, and
//! gives `None` where they do not.

use std::sync::Arc;

use eigenflow_genotypes::{Marker, Panel};
use eigenflow_kernels::{Kernel, Layer, Network, Points};
use nalgebra::DMatrix;

use super::format2 as schema;
use crate::Model;
use crate::classes::Classes;
use crate::encoding::{Encoding, Rule};
use crate::gram::Placement;
use crate::intervals::LeftOut;
use crate::model::Predictor;
use crate::preprocessing::Preprocessing;
use crate::trajectory::Units;

fn matrix(schema::Matrix { rows, columns, values }: schema::Matrix) -> Option<DMatrix<f64>> {
    (rows.checked_mul(columns)? == values.len()).then(|| DMatrix::from_vec(rows, columns, values))
}

fn encoding(rules: Vec<(String, schema::Rule)>) -> Option<Encoding> {
    let rule = |rule| match rule {
        schema::Rule::Number { mean, centre, scale, range } => range
            .is_none_or(|(low, high)| low <= high)
            .then_some(Rule::Number { mean, centre, scale, range }),
        schema::Rule::Indicators { levels, shares } => {
            matches!(shares.len().checked_sub(levels.len()), Some(0 | 1))
                .then_some(Rule::Indicators { levels, shares })
        }
    };
    rules
        .into_iter()
        .map(|(name, stored)| Some((name, rule(stored)?)))
        .collect::<Option<_>>()
        .map(Encoding)
}

fn preprocessing(table: schema::Table) -> Option<Arc<Preprocessing>> {
    Some(Arc::new(Preprocessing {
        given: table.given,
        features: encoding(table.features)?,
        covariates: encoding(table.covariates)?,
        offset: encoding(table.offset)?,
        intercept: table.intercept,
    }))
}

fn points(rows: schema::Rows) -> Option<Arc<Points>> {
    Points::from_parts(matrix(rows.centred)?, rows.centre, rows.from_zero).ok().map(Arc::new)
}

fn placement(
    schema::Placement { size, columns, ids }: schema::Placement,
) -> Option<Arc<Placement>> {
    let fits = columns.iter().all(|&column| column < size)
        && ids.as_ref().is_none_or(|ids| ids.len() == columns.len());
    fits.then(|| Arc::new(Placement { size, columns, ids }))
}

fn panel(markers: Vec<schema::Marker>) -> Arc<Panel> {
    let marker = |schema::Marker { name, chromosome, position, alleles, mean }| {
        (Marker { name, chromosome, position, alleles }, mean)
    };
    Arc::new(Panel(markers.into_iter().map(marker).collect()))
}

/// Whether the parts of a model fit each other.
fn is_consistent(model: &Model) -> bool {
    let Model { preprocessing, weights, unpenalized, left_out, .. } = model;
    let (features, outputs) =
        (preprocessing.features.width(), model.classes().map_or(1, <[_]>::len));
    let fits_predictor = match &model.predictor {
        Predictor::Linear => weights.nrows() == features,
        Predictor::Kernel(_, points) => {
            (points.rows(), points.features()) == (weights.nrows(), features)
        }
        Predictor::Supplied(placement) => weights.nrows() == placement.columns.len(),
        Predictor::Markers(panel) => weights.nrows() == panel.0.len(),
        Predictor::Network(network, _) => {
            outputs == 1 && network.layers()[0].weights.ncols() == features
        }
    };
    let fixed = usize::from(preprocessing.intercept) + preprocessing.covariates.width();
    fits_predictor
        && outputs > 0
        && weights.ncols() == outputs
        && unpenalized.shape() == (fixed, outputs)
        && left_out.predictions.as_ref().is_none_or(|values| values.len() == left_out.sizes.len())
}

pub fn models(file: schema::File) -> Option<Vec<Model>> {
    let tables: Vec<_> = file.tables.into_iter().map(preprocessing).collect::<Option<_>>()?;
    let points: Vec<_> = file.rows.into_iter().map(points).collect::<Option<_>>()?;
    let placements: Vec<_> = file.placements.into_iter().map(placement).collect::<Option<_>>()?;
    let panels: Vec<_> = file.panels.into_iter().map(panel).collect();
    let predictor = |stored| {
        Some(match stored {
            schema::Predictor::Linear => Predictor::Linear,
            schema::Predictor::Rbf { rows, gamma } => {
                Predictor::Kernel(Kernel::rbf(gamma).ok()?, points.get(rows)?.clone())
            }
            schema::Predictor::Ntk { rows, depth, inputs } => {
                let points = points.get(rows)?;
                let kernel = Kernel::ntk_of_inputs(depth, inputs.unwrap_or(points.features()));
                Predictor::Kernel(kernel.ok()?, points.clone())
            }
            schema::Predictor::Supplied { placement } => {
                Predictor::Supplied(placements.get(placement)?.clone())
            }
            schema::Predictor::Markers { panel } => Predictor::Markers(panels.get(panel)?.clone()),
            schema::Predictor::Network { layers, mean, deviation } => {
                let layer = |(weights, biases): (_, Vec<f64>)| {
                    Some(Layer { weights: matrix(weights)?, biases: biases.into() })
                };
                let layers = layers.into_iter().map(layer).collect::<Option<_>>()?;
                Predictor::Network(Network::from_layers(layers).ok()?, Units { mean, deviation })
            }
        })
    };
    let model = |stored: schema::Model| {
        let (left_out, classes) = match stored.outcome {
            schema::Outcome::Number { residuals, predictions } => {
                (LeftOut { sizes: residuals, predictions }, None)
            }
            schema::Outcome::Classes { labels, temperature, left_out_accuracy } => {
                let temperature = Some(temperature).filter(|&temperature| temperature > 0.0)?;
                (LeftOut::default(), Some(Classes { labels, temperature, left_out_accuracy }))
            }
        };
        let model = Model {
            target: stored.target,
            preprocessing: tables.get(stored.table)?.clone(),
            predictor: predictor(stored.predictor)?,
            weights: matrix(stored.weights)?,
            unpenalized: matrix(stored.unpenalized)?,
            left_out,
            classes,
        };
        Some(model).filter(is_consistent)
    };
    file.models.into_iter().map(model).collect()
}
