//! The library's errors and warnings as Python's.

use std::ffi::CString;

use pyo3::create_exception;
use pyo3::exceptions::{PyException, PyUserWarning};
use pyo3::prelude::*;

create_exception!(
    superk,
    Error,
    PyException,
    "Bad input, a bad parameter, or a failure of a file or a device. The message names the cause."
);
create_exception!(superk, Warning, PyUserWarning, "A reason to doubt an input or a result.");

pub fn raised(error: superk::Error) -> PyErr {
    Error::new_err(error.to_string())
}

/// Fails if a filter turns warnings into exceptions.
pub fn warn(py: Python, messages: Vec<String>) -> PyResult<()> {
    let category = py.get_type::<Warning>();
    messages.into_iter().try_for_each(|text| PyErr::warn(py, &category, &CString::new(text)?, 1))
}
