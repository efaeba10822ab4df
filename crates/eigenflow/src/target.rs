//! One target on its rows, as the responses that the solvers fit.

use eigenflow_filters::Response;
use eigenflow_numerics::{Groups, require_memory};
use nalgebra::DVector;

use crate::copies::Ties;
use crate::data::Values;
use crate::encoding::Categories;
use crate::{Column, Error, Usage};

/// A numeric target with no more whole values than this may well hold classes.
const FEW_VALUES: usize = 10;

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub name: String,
    /// Its position among all the targets, and their number.
    pub place: (usize, usize),
    pub usage: Usage,
    /// The target itself, or the 0/1 indicator of each class.
    pub responses: Vec<Response>,
    pub classes: Option<Vec<String>>,
}

/// What all targets on the same rows have in common.
pub(crate) struct Context<'a> {
    pub offset: Option<DVector<f64>>,
    pub groups: Groups,
    pub ties: Ties<'a>,
}

impl Target {
    pub fn new(
        column: &Column<'_>,
        place: (usize, usize),
        mut usage: Usage,
        context: &Context<'_>,
    ) -> Result<Self, Error> {
        let (values, classes) = match &column.values {
            Values::Numbers { .. } => (column.gather(usage.rows.iter().copied())?, None),
            Values::Labels { levels, codes } => {
                let Categories { levels, codes } = Categories::new(levels, codes, &usage.rows);
                let codes = codes.into_iter().flatten().map(|code| code as f64);
                (DVector::from_iterator(usage.rows.len(), codes), Some(levels))
            }
        };
        let copies = context.ties.copies(&values);
        usage.copies = copies.rows() - copies.count();
        let groups = context.groups.merged(&copies);
        usage.groups = (!groups.shared().is_empty()).then(|| groups.count());

        let columns = match &classes {
            None => {
                usage.whole_values = whole_values(&values);
                vec![values]
            }
            Some(_) if context.offset.is_some() => {
                return Err(column.problem("holds classes, which take no offset"));
            }
            Some(classes) => indicators(column, &values, classes.len())?,
        };
        let response = |values: DVector<f64>| {
            let response = Response::new(values)?.with_groups(groups.clone())?;
            match &context.offset {
                Some(offset) => response.with_offset(offset.clone()),
                None => Ok(response),
            }
        };
        let responses = columns.into_iter().map(response).collect::<Result<_, _>>()?;
        Ok(Self { name: column.name.clone(), place, usage, responses, classes })
    }

    /// The `cause` of a failure in fitting this target, with its name if there are others.
    pub fn failure(&self, cause: Error) -> Error {
        Error::of_target(&self.name, self.place.1, cause)
    }
}

fn indicators(
    column: &Column<'_>,
    codes: &DVector<f64>,
    classes: usize,
) -> Result<Vec<DVector<f64>>, Error> {
    if classes == 1 {
        return Err(column.problem("is the target, and has only one class"));
    }
    if classes > FEW_VALUES && 2 * classes > codes.len() {
        let rows = codes.len();
        return Err(
            column.problem(format!("is the target, and has {classes} classes in only {rows} rows"))
        );
    }
    // The indicators, their residuals and their fits.
    require_memory("the indicators of the classes", &[6, classes, codes.len()])?;
    Ok((0..classes).map(|class| codes.map(|code| f64::from(code == class as f64))).collect())
}

/// The number of distinct values, if they are few and whole, and most of them repeat.
fn whole_values(values: &DVector<f64>) -> Option<usize> {
    let mut seen = Vec::new();
    for value in values {
        if !seen.contains(&value) {
            seen.push(value);
        }
        if value.fract() != 0.0 || seen.len() > FEW_VALUES {
            return None;
        }
    }
    (2 * seen.len() < values.len()).then_some(seen.len())
}

/// The groups that a `column` makes of these `rows`. A row with no value there stands alone.
pub(crate) fn groups_of(column: &Column<'_>, rows: &[usize]) -> Groups {
    let keys: Vec<Option<u64>> = match &column.values {
        Values::Labels { levels, codes } => {
            let codes = Categories::new(levels, codes, rows).codes;
            codes.into_iter().map(|code| code.map(|code| code as u64)).collect()
        }
        Values::Numbers { values, stride } => {
            let key = |value: f64| (!value.is_nan()).then(|| (value + 0.0).to_bits());
            rows.iter().map(|row| key(values[row * stride])).collect()
        }
    };
    Groups::by_key(keys.into_iter().zip(rows).map(|(key, row)| key.ok_or(row)))
}
