//! Python's arguments as the library's values. A value of the right type that makes no sense raises
//! `superk.Error`.

use std::env;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyString;
use superk::Resources;

use crate::error::Error;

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
    let extract = |item: PyResult<Bound<'py, PyAny>>| {
        given.py().check_signals()?;
        item?.extract().map_err(Into::into)
    };
    given.try_iter()?.map(extract).collect()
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

pub fn resources(
    device: Option<String>,
    threads: Option<i128>,
    memory: Option<i128>,
    tmp_dir: Option<PathBuf>,
) -> PyResult<Resources> {
    let mut resources = Resources::new();
    if let Some(word) = device.or_else(|| env::var("SUPERK_DEVICE").ok()) {
        let refused = |cause| Error::new_err(format!("device {word:?}: {cause}"));
        resources = resources.device(word.parse().map_err(refused)?);
    }
    if let Some(threads) = threads {
        resources = resources.threads(positive("threads", threads)?);
    }
    if let Some(bytes) = memory {
        resources = resources.memory(positive("memory", bytes)?);
    }
    if let Some(folder) = tmp_dir {
        if !folder.is_dir() {
            return Err(Error::new_err(format!("tmp_dir {} is no folder", folder.display())));
        }
        resources = resources.scratch_folder(folder);
    }
    Ok(resources)
}
