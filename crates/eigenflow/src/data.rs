//! The inputs of a fit, as named columns that may borrow their numbers.

use std::borrow::Cow;

use eigenflow_numerics::{Operator, require_length};
use nalgebra::{DMatrix, DVector};

use crate::{Error, Genotypes, Gram, JoinCount, gram};

#[derive(Clone, Debug)]
pub(crate) enum Values<'a> {
    /// Row i is at i · stride.
    Numbers {
        values: Cow<'a, [f64]>,
        stride: usize,
    },
    Labels {
        levels: Vec<String>,
        codes: Vec<Option<u32>>,
    },
}

/// A named column of numbers or of category labels.
#[derive(Clone, Debug)]
pub struct Column<'a> {
    /// Its name, by which a model finds it in new data.
    pub name: String,
    pub(crate) values: Values<'a>,
}

impl<'a> Column<'a> {
    /// A column of numbers, with NaN for a missing one.
    pub fn numbers(name: impl Into<String>, values: impl Into<Cow<'a, [f64]>>) -> Self {
        Self { name: name.into(), values: Values::Numbers { values: values.into(), stride: 1 } }
    }

    /// A categorical column: for each row a position in `levels`, or `None` if it is missing.
    ///
    /// # Errors
    /// A code past the last level.
    pub fn labels(
        name: impl Into<String>,
        levels: Vec<String>,
        codes: Vec<Option<u32>>,
    ) -> Result<Self, Error> {
        let valid = codes.iter().flatten().all(|&code| (code as usize) < levels.len());
        let column = Self { name: name.into(), values: Values::Labels { levels, codes } };
        if valid { Ok(column) } else { Err(column.problem("has a code past its last level")) }
    }

    /// The columns x1, x2, … of a matrix that is stored row by row, without a copy.
    pub fn of_rows(values: &'a [f64], columns: usize) -> Vec<Self> {
        let column = |at: usize| Values::Numbers {
            values: values.get(at..).unwrap_or_default().into(),
            stride: columns,
        };
        (0..columns).map(|at| Self { name: format!("x{}", at + 1), values: column(at) }).collect()
    }

    /// The columns x1, x2, … of a matrix that is stored column by column, without a copy.
    pub fn of_columns(values: &'a [f64], rows: usize) -> Vec<Self> {
        (1..)
            .zip(values.chunks(rows.max(1)))
            .map(|(number, column)| Self::numbers(format!("x{number}"), column))
            .collect()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match &self.values {
            Values::Numbers { values, stride } => values.len().div_ceil(*stride),
            Values::Labels { codes, .. } => codes.len(),
        }
    }

    /// Whether it holds labels.
    pub fn is_categorical(&self) -> bool {
        matches!(self.values, Values::Labels { .. })
    }

    /// The numbers, with NaN for a missing one.
    ///
    /// # Errors
    /// It holds labels.
    pub fn to_numbers(&self) -> Result<Vec<f64>, Error> {
        Ok(self.gather(0..self.rows())?.data.into())
    }

    /// Each cell as text, which is empty for a missing one.
    pub fn texts(&self) -> Vec<String> {
        let text = |row: usize| match &self.values {
            _ if self.is_missing(row) => None,
            Values::Numbers { values, stride } => Some(values[row * stride].to_string()),
            Values::Labels { levels, codes } => Some(levels[codes[row]? as usize].clone()),
        };
        (0..self.rows()).map(|row| text(row).unwrap_or_default()).collect()
    }

    /// These `rows` of the column, as a [`Join`](crate::Join) lists them. `None`, or a row past the
    /// last, gives a missing cell.
    #[must_use]
    pub fn pick(&self, rows: &[Option<usize>]) -> Column<'static> {
        let rows = rows.iter().map(|row| row.filter(|&row| row < self.rows()));
        let values = match &self.values {
            Values::Numbers { values, stride } => Values::Numbers {
                values: rows.map(|row| row.map_or(f64::NAN, |row| values[row * stride])).collect(),
                stride: 1,
            },
            Values::Labels { levels, codes } => Values::Labels {
                levels: levels.clone(),
                codes: rows.map(|row| codes[row?]).collect(),
            },
        };
        Column { name: self.name.clone(), values }
    }

    fn borrowed(&self) -> Column<'_> {
        let values = match &self.values {
            Values::Numbers { values, stride } => {
                Values::Numbers { values: Cow::Borrowed(values), stride: *stride }
            }
            labels @ Values::Labels { .. } => labels.clone(),
        };
        Column { name: self.name.clone(), values }
    }

    pub(crate) fn is_missing(&self, row: usize) -> bool {
        match &self.values {
            Values::Numbers { values, stride } => values[row * stride].is_nan(),
            Values::Labels { codes, .. } => codes[row].is_none(),
        }
    }

    /// The numbers that are not missing.
    pub(crate) fn present(&self) -> impl Iterator<Item = f64> {
        let (values, stride): (&[f64], _) = match &self.values {
            Values::Numbers { values, stride } => (values, *stride),
            Values::Labels { .. } => (&[], 1),
        };
        values.iter().step_by(stride).copied().filter(|value| !value.is_nan())
    }

    /// The numbers in these `rows`.
    pub(crate) fn gather(&self, rows: impl Iterator<Item = usize>) -> Result<DVector<f64>, Error> {
        match &self.values {
            Values::Numbers { values, stride } => {
                Ok(rows.map(|row| values[row * stride]).collect::<Vec<_>>().into())
            }
            Values::Labels { .. } => Err(self.problem("must hold numbers, and holds text")),
        }
    }

    pub(crate) fn problem(&self, problem: impl Into<String>) -> Error {
        Error::Column { column: self.name.clone(), problem: problem.into() }
    }
}

impl<'a> From<&'a DVector<f64>> for Column<'a> {
    fn from(values: &'a DVector<f64>) -> Self {
        Self::numbers("y", values.as_slice())
    }
}

/// What the kernel between rows comes from.
#[derive(Clone, Debug)]
pub enum Source<'a> {
    /// Columns, from which a [`KernelChoice`](crate::KernelChoice) makes it.
    Features(Vec<Column<'a>>),
    /// The matrix itself. For new rows it is their kernel with the training rows.
    Kernel(Gram<'a>),
    /// Packed genotypes, whose kinship is the kernel. A model finds its markers in them by name.
    Genotypes(Genotypes),
}

impl Default for Source<'_> {
    fn default() -> Self {
        Self::Features(Vec::new())
    }
}

/// Everything known about some rows, except their targets.
#[derive(Clone, Debug, Default)]
pub struct Inputs<'a> {
    /// The features, or a supplied kernel.
    pub source: Source<'a>,
    /// Unpenalized columns, which are always at their least-squares optimum.
    pub covariates: Vec<Column<'a>>,
    /// The prediction before training.
    pub offset: Option<Column<'a>>,
    /// Rows with the same value here are left out, and tested, together. Prediction ignores it.
    pub groups: Option<Column<'a>>,
    /// The id of each row, by which a labelled kernel is joined.
    pub ids: Option<Vec<String>>,
    /// For the summary: how the rows of each other source were paired with these.
    pub joins: Vec<JoinCount>,
    /// For the summary: the columns that were taken to name the rows, and so are not features.
    pub row_labels: Vec<String>,
}

impl<'a> From<Vec<Column<'a>>> for Inputs<'a> {
    fn from(features: Vec<Column<'a>>) -> Self {
        Self { source: Source::Features(features), ..Self::default() }
    }
}

impl<'a> From<&'a DMatrix<f64>> for Inputs<'a> {
    fn from(features: &'a DMatrix<f64>) -> Self {
        Column::of_columns(features.as_slice(), features.nrows()).into()
    }
}

impl<'a> From<Gram<'a>> for Inputs<'a> {
    fn from(kernel: Gram<'a>) -> Self {
        Self { source: Source::Kernel(kernel), ..Self::default() }
    }
}

impl From<Genotypes> for Inputs<'_> {
    fn from(genotypes: Genotypes) -> Self {
        Self { source: Source::Genotypes(genotypes), ..Self::default() }
    }
}

impl<'a> Inputs<'a> {
    /// The feature columns. A supplied kernel and genotypes have none.
    pub fn features(&self) -> &[Column<'a>] {
        match &self.source {
            Source::Features(features) => features,
            Source::Kernel(_) | Source::Genotypes(_) => &[],
        }
    }

    /// The supplied kernel, if there is one.
    pub fn gram(&self) -> Option<&Gram<'a>> {
        match &self.source {
            Source::Features(_) | Source::Genotypes(_) => None,
            Source::Kernel(gram) => Some(gram),
        }
    }

    /// The genotypes, if they take the place of features.
    pub fn genotypes(&self) -> Option<&Genotypes> {
        match &self.source {
            Source::Features(_) | Source::Kernel(_) => None,
            Source::Genotypes(genotypes) => Some(genotypes),
        }
    }

    /// The same inputs, without a copy of their features or their kernel.
    pub(crate) fn borrowed(&self) -> Inputs<'_> {
        Inputs {
            source: match &self.source {
                Source::Features(features) => {
                    Source::Features(features.iter().map(Column::borrowed).collect())
                }
                Source::Kernel(gram) => Source::Kernel(gram.borrowed()),
                Source::Genotypes(genotypes) => Source::Genotypes(genotypes.clone()),
            },
            covariates: self.covariates.clone(),
            offset: self.offset.clone(),
            groups: self.groups.clone(),
            ids: self.ids.clone(),
            joins: self.joins.clone(),
            row_labels: self.row_labels.clone(),
        }
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = &Column<'a>> {
        self.features().iter().chain(&self.covariates).chain(&self.offset)
    }

    /// Refuses an id that repeats, unless groups say which rows are left out together.
    pub(crate) fn check_ids(&self) -> Result<(), Error> {
        match (&self.ids, &self.groups) {
            (Some(ids), None) => gram::index(ids).map(drop),
            _ => Ok(()),
        }
    }

    /// The number of rows, on which these inputs and the `targets` must all agree.
    pub(crate) fn rows(&self, targets: &[Column<'_>]) -> Result<usize, Error> {
        let first = self.columns().next().map(Column::rows).or(targets.first().map(Column::rows));
        let rows = (self.genotypes().map(Operator::size))
            .or(first)
            .or(self.ids.as_ref().map(Vec::len))
            .or(self.gram().map(|gram| gram.rows))
            .unwrap_or(0);
        require_length("ids", rows, self.ids.as_ref().map_or(rows, Vec::len))?;
        match self.columns().chain(&self.groups).chain(targets).find(|column| column.rows() != rows)
        {
            Some(column) => {
                Err(column
                    .problem(format!("has {} rows where the others have {rows}", column.rows())))
            }
            None => Ok(rows),
        }
    }
}
