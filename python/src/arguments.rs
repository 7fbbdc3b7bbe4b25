//! Python's arguments as the library's values. A value of the right type that makes no sense raises
//! `superk.Error`.

use std::path::Path;

use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyString;
use superk::command::reserve;
use superk::{Output, check_extension, format_of};

use crate::error::{Error, raised};

/// The letters of a `str` or of `bytes`, which any thread can read without a copy.
#[derive(FromPyObject)]
pub enum Sequence {
    #[pyo3(annotation = "str")]
    Text(PyBackedStr),
    #[pyo3(annotation = "bytes")]
    Bytes(PyBackedBytes),
}

impl AsRef<[u8]> for Sequence {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// One item, or those of an iterable. A string is one item, though Python would iterate over it.
pub fn one_or_many<'py, T: FromPyObjectOwned<'py>>(given: &Bound<'py, PyAny>) -> PyResult<Vec<T>> {
    match given.extract::<T>() {
        Ok(one) => return Ok(vec![one]),
        Err(error) if given.is_instance_of::<PyString>() => return Err(error.into()),
        Err(_) => {}
    }
    let mut items = Vec::new();
    for item in given.try_iter()? {
        given.py().check_signals()?;
        reserve(&mut items, 1).map_err(raised)?;
        items.push(item?.extract().map_err(Into::into)?);
    }
    Ok(items)
}

pub fn number<T: TryFrom<i128>>(name: &str, value: i128) -> PyResult<T> {
    value.try_into().map_err(|_| Error::new_err(format!("{name} cannot be {value}")))
}

pub fn positive<T: TryFrom<i128>>(name: &str, value: i128) -> PyResult<T> {
    if value < 1 {
        return Err(Error::new_err(format!("{name} must be 1 or more, not {value}")));
    }
    number(name, value)
}

/// The value that a word stands for.
pub fn choice<T: Copy>(name: &str, word: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let found = choices.iter().find(|(known, _)| *known == word);
    found.map(|(_, value)| *value).ok_or_else(|| {
        let known = Vec::from_iter(choices.iter().map(|(known, _)| *known)).join(", ");
        Error::new_err(format!("{name} must be one of {known}, not {word:?}"))
    })
}

/// The format of an output: the one that is `named`, or else the extension's, or else the first. An
/// extension that promises another is refused.
pub fn format<T: Copy>(path: &Path, named: Option<&str>, formats: &[(&str, T)]) -> PyResult<T> {
    let words = Vec::from_iter(formats.iter().map(|(word, _)| *word));
    let extension = format_of(path);
    let by_extension = words.iter().copied().find(|word| *word == extension);
    let format = choice("format", named.or(by_extension).unwrap_or(words[0]), formats)?;
    let allowed = if named.is_some() { named.as_slice() } else { &words };
    check_extension(path, allowed).map_err(raised)?;
    Ok(format)
}

/// Writes a file, which appears only if `job` succeeds.
pub fn write_to<T>(
    path: &Path,
    job: impl FnOnce(&mut Output) -> Result<T, superk::Error>,
) -> Result<T, superk::Error> {
    let mut output = Output::create(path)?;
    let found = job(&mut output)?;
    Output::finish([output]).map(|()| found)
}
