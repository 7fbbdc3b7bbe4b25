//! The library's errors and warnings as those of `superk/_messages.py`.

use std::fmt::Display;

use pyo3::import_exception;
use pyo3::prelude::*;
use superk::{Setting, Warning};

import_exception!(superk._messages, Error);
import_exception!(superk._messages, OutOfMemoryError);

pub fn raised(error: superk::Error) -> PyErr {
    let message = with_keywords(&error, error.settings());
    match error {
        superk::Error::OutOfMemory(_) => OutOfMemoryError::new_err(message),
        _ => Error::new_err(message),
    }
}

/// A message of the library, with the keyword arguments that bear on it.
pub fn with_keywords(message: impl Display, settings: &[Setting]) -> String {
    let keyword = |setting: &Setting| match setting {
        Setting::Device => r#"device="cpu""#.into(),
        Setting::Phred => "phred=33 or phred=64".into(),
        other => format!("{}=", other.name()),
    };
    match Vec::from_iter(settings.iter().map(keyword)) {
        keywords if keywords.is_empty() => message.to_string(),
        keywords => format!("{message} (see {})", keywords.join(", ")),
    }
}

/// Fails if a filter turns warnings into exceptions.
pub fn warn(py: Python, warning: &Warning) -> PyResult<()> {
    let message = with_keywords(warning, warning.settings);
    py.import("superk._messages")?.call_method1("warn", (message,)).map(drop)
}

/// Logs what a job has decided for its caller.
pub fn inform(py: Python, message: impl Display) -> PyResult<()> {
    let logger = py.import("logging")?.call_method1("getLogger", ("superk",))?;
    logger.call_method1("info", (message.to_string(),)).map(drop)
}
