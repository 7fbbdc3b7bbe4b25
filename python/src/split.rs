//! `superk.superkmers`.

use pyo3::prelude::*;
use pyo3::types::PyList;
use superk::{Order, Params, Resources};

use crate::arguments::{Sequence, choice, positive};
use crate::call::{BRIEF_BASES, briefly, interruptibly};
use crate::error::raised;

const DEFAULT_M: i128 = 4;
const ORDERS: [(&str, Order); 3] =
    [("lex", Order::Lex), ("hash", Order::Hash), ("signature", Order::Signature)];

/// The super-k-mers of a sequence, as a list of `(start, end, minimizer)`.
///
/// A super-k-mer is a longest run of consecutive k-mers with the same minimizer, and its bases are
/// `sequence[start:end]`. The minimizer is a k-mer's lowest m-mer in the `order` "lex", "hash" or
/// "signature", and is canonical unless `forward` is set. `m` is 4, or k if that is smaller.
#[pyfunction]
#[pyo3(signature = (sequence, k = 31, m = None, *, order = "lex", forward = false))]
pub fn superkmers<'py>(
    py: Python<'py>,
    sequence: Sequence,
    k: i128,
    m: Option<i128>,
    order: &str,
    forward: bool,
) -> PyResult<Bound<'py, PyList>> {
    let m = m.unwrap_or(DEFAULT_M.min(k));
    let order = choice("order", order, &ORDERS)?;
    let params = Params::new(positive("k", k)?, positive("m", m)?, order).map_err(raised)?;
    let is_brief = sequence.as_ref().len() <= BRIEF_BASES;
    let split = move || superk::superkmers(sequence.as_ref(), params.forward(forward));
    let found = match is_brief {
        true => briefly(py, split)?,
        false => interruptibly(py, &Resources::new(), move |_| split())?,
    };
    let list = PyList::empty(py);
    for superkmer in found {
        py.check_signals()?;
        let range = superkmer.range();
        list.append((range.start, range.end, superkmer.minimizer()))?;
    }
    Ok(list)
}
