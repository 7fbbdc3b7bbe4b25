//! Compiled kernels, as PTX.

/// The kernels of one source file. The driver compiles them when the module is loaded.
pub struct Module {
    pub name: &'static str,
    pub ptx: &'static str,
}

impl Module {
    /// The module that is named after a kernel, or else the first.
    pub(crate) fn with_kernel(modules: &'static [Self], kernel: &str) -> &'static Self {
        modules.iter().find(|module| module.name == kernel).unwrap_or(&modules[0])
    }
}
