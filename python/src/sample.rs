//! Samples as Python gives them. Their files are looked up later, without the GIL.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyMapping;
use superk::{Operands, Sample};

use crate::arguments::one_or_many;
use crate::error::Error;
use crate::table::Table;

/// One sample: a path, several paths that are read as one, or a `Table`.
pub enum Input {
    Path(PathBuf),
    /// There is at least one.
    Paths(Vec<PathBuf>),
    Table(superk::Table),
}

impl<'py> FromPyObject<'_, 'py> for Input {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(table) = given.cast::<Table>() {
            return Ok(Self::Table(table.get().table.clone()));
        }
        if let Ok(path) = given.extract() {
            return Ok(Self::Path(path));
        }
        match one_or_many(&given)? {
            paths if paths.is_empty() => Err(Error::new_err("the list of files is empty")),
            paths => Ok(Self::Paths(paths)),
        }
    }
}

impl Input {
    pub fn sample(self) -> Result<Sample, superk::Error> {
        let operands = match self {
            Self::Table(table) => return Ok(table.into()),
            Self::Path(path) => Operands::new([path])?,
            Self::Paths(paths) => Operands::new(paths)?,
        };
        Ok(operands.into_sample().expect("each path names a file"))
    }
}

/// Several samples: a list of them, a dict from their names to them, or just one path or `Table`.
pub enum Inputs {
    Listed(Vec<Input>),
    Named(Vec<(String, Input)>),
}

impl<'py> FromPyObject<'_, 'py> for Inputs {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if given.is_instance_of::<Table>() || given.extract::<PathBuf>().is_ok() {
            return Ok(Self::Listed(vec![given.extract()?]));
        }
        let inputs = match given.cast::<PyMapping>() {
            Ok(named) => Self::Named(named.items()?.extract()?),
            Err(_) => Self::Listed(
                given.try_iter()?.map(|item| item?.extract()).collect::<PyResult<_>>()?,
            ),
        };
        match &inputs {
            Self::Listed(all) if all.is_empty() => Err(Error::new_err("there is no sample")),
            Self::Named(all) if all.is_empty() => Err(Error::new_err("there is no sample")),
            _ => Ok(inputs),
        }
    }
}

impl Inputs {
    /// The names that the caller has chosen, if any.
    pub fn names(&self) -> Option<Vec<String>> {
        let Self::Named(named) = self else { return None };
        Some(named.iter().map(|(name, _)| name.clone()).collect())
    }

    /// Adjacent paths of a list that are mates make one sample, unless they are to be `unpaired`. A
    /// `Table` in a list is named after its place.
    pub fn samples(self, unpaired: bool) -> Result<Vec<Sample>, superk::Error> {
        let listed = match self {
            Self::Listed(listed) => listed,
            Self::Named(named) => {
                let name = |(name, input): (String, Input)| Ok(input.sample()?.named(name));
                return named.into_iter().map(name).collect();
            }
        };
        let mut samples = Vec::new();
        let mut inputs = listed.into_iter().peekable();
        while let Some(input) = inputs.next() {
            let Input::Path(first) = input else {
                let name = matches!(input, Input::Table(_))
                    .then(|| format!("table_{}", samples.len() + 1));
                samples.push(name.into_iter().fold(input.sample()?, Sample::named));
                continue;
            };
            let mut paths = vec![first];
            while let Some(Input::Path(path)) = inputs.next_if(|it| matches!(it, Input::Path(_))) {
                paths.push(path);
            }
            samples.extend(Operands::new(paths)?.unpaired(unpaired).into_samples());
        }
        Ok(samples)
    }
}
