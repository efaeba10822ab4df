//! The schema of format 2.
//!
//! postcard follows the order of fields and variants. Once this format is released, a new variant at
//! the end of an enum is the only change that leaves old files readable.

use serde::{Deserialize, Serialize};

/// The models, and the parts that several of them may share. A model names each part by its position.
#[derive(Default, Serialize, Deserialize)]
pub struct File {
    pub tables: Vec<Table>,
    pub rows: Vec<Rows>,
    pub placements: Vec<Placement>,
    pub panels: Vec<Vec<Marker>>,
    pub models: Vec<Model>,
}

/// Its entries lie one column after another.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<f64>,
}

/// How named columns become numbers.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The features as training was given them, with those that it left out.
    pub given: Vec<String>,
    pub features: Vec<(String, Rule)>,
    pub covariates: Vec<(String, Rule)>,
    pub offset: Vec<(String, Rule)>,
    pub intercept: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Rule {
    /// (value − centre)/scale, of the value held within the range. A missing one is the mean.
    Number { mean: f64, centre: f64, scale: f64, range: Option<(f64, f64)> },
    /// A column for each share. One more share than levels is the level of missing cells.
    Indicators { levels: Vec<String>, shares: Vec<f64> },
}

/// The encoded training rows of a kernel.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub centred: Matrix,
    pub centre: Vec<f64>,
    /// Each row's squared distance from zero.
    pub from_zero: Vec<f64>,
}

/// Which columns of a supplied kernel of this size belong to the training rows.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub size: usize,
    pub columns: Vec<usize>,
    pub ids: Option<Vec<String>>,
}

/// A marker, whose weight multiplies the count of its first allele less the mean.
#[derive(Serialize, Deserialize)]
pub struct Marker {
    pub name: String,
    pub chromosome: String,
    pub position: i64,
    pub alleles: [String; 2],
    pub mean: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Model {
    pub target: String,
    pub table: usize,
    pub predictor: Predictor,
    /// What the predictor multiplies. There is one column, or one for each class.
    pub weights: Matrix,
    /// The intercept and the covariates' coefficients, with as many columns.
    pub unpenalized: Matrix,
    pub outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
pub enum Predictor {
    Linear,
    Rbf {
        rows: usize,
        gamma: f64,
    },
    Ntk {
        rows: usize,
        depth: usize,
        inputs: Option<usize>,
    },
    Supplied {
        placement: usize,
    },
    /// Each layer's weights and biases, and the mean and standard deviation of the target.
    Network {
        layers: Vec<(Matrix, Vec<f64>)>,
        mean: f64,
        deviation: f64,
    },
    Markers {
        panel: usize,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    /// The sizes of the left-out residuals, and the left-out predictions if widths follow them.
    Number {
        residuals: Vec<f64>,
        predictions: Option<Vec<f64>>,
    },
    Classes {
        labels: Vec<String>,
        temperature: f64,
        left_out_accuracy: f64,
    },
}
