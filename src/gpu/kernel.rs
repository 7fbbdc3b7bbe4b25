//! Typed declarations of kernels, and the test that holds each against its PTX.

use std::ffi::c_void;

use bytemuck::Pod;

/// Where the driver finds an argument's bytes. It only reads them.
pub(crate) fn pointer_to<T: Pod>(argument: &T) -> *mut c_void {
    std::ptr::from_ref(argument).cast_mut().cast()
}

/// Declares all kernels of some modules of `kernels/ptx`. A Rust module can have one such block.
///
/// ```text
/// kernels! {
///     const MODULES = ["records"];
///     fn count_records(runs: Span<Run>, count: u32, records: Option<Span<u32>>);
///     fn pack<const W: usize>(records: Span<Record<W>>, forward: bool) = ["pack_1", "pack_2"][W - 1];
/// }
/// ```
///
/// A declaration becomes `unsafe fn name(stream: &Stream, grid: Grid, ...) -> Result<()>`, which queues
/// the kernel. Its caller vouches that each span has room for all that the kernel reads or writes there.
/// `None` is a null pointer, a `bool` is a `u32`, and any `Pod` type is passed by value. Kernels with
/// one signature share a declaration, which ends with their names and the index of the one to launch.
/// A kernel is in the module of its own name, or else in the first.
macro_rules! kernels {
    (
        $(#[$modules_meta:meta])*
        $modules_visibility:vis const $modules:ident = [$($module:literal),+ $(,)?];
        $(
            $(#[$meta:meta])*
            $visibility:vis fn $name:ident $(<$($generic:ident)+: $bound:ident>)?
            ($($argument:ident: $kind:ident $(<$item:ty>)?),* $(,)?)
            $(= [$($variant:literal),+ $(,)?][$index:expr])?;
        )+
    ) => {
        $(#[$modules_meta])*
        $modules_visibility const $modules: &[$crate::gpu::Module] = &[$($crate::gpu::Module {
            name: $module,
            ptx: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/", $module, ".ptx")),
        }),+];

        $(
            $(#[$meta])*
            #[allow(clippy::too_many_arguments, reason = "they are the kernel's")]
            $visibility unsafe fn $name $(<$($generic)+: $bound>)? (
                stream: &$crate::gpu::Stream,
                grid: $crate::gpu::Grid,
                $($argument: $kind $(<$item>)?),*
            ) -> $crate::error::Result<()> {
                let name = $crate::gpu::kernels!(@name $name $([$($variant),+][$index])?);
                let module = $crate::gpu::Module::with_kernel($modules, name);
                $(let $argument = $crate::gpu::kernels!(@value $kind $argument);)*
                let mut arguments = [$($crate::gpu::kernel::pointer_to(&$argument)),*];
                // SAFETY: a test holds the types against the PTX, and the caller vouches for the rest.
                unsafe { stream.launch(module, name, grid, &mut arguments) }
            }
        )+

        #[test]
        fn kernels_are_declared_as_their_ptx_has_them() {
            use $crate::gpu::kernel::check::{Declaration, Parameter, assert_agreement};
            assert_agreement($modules, &[$(Declaration {
                names: &$crate::gpu::kernels!(@names $name $([$($variant),+])?),
                parameters: &[$($crate::gpu::kernels!(@parameter $kind)),*],
            }),+]);
        }
    };
    (@name $name:ident) => { stringify!($name) };
    (@name $name:ident $variants:tt [$index:expr]) => {{
        let index: usize = $index;
        $variants[index]
    }};
    (@names $name:ident) => { [stringify!($name)] };
    (@names $name:ident $variants:tt) => { $variants };
    (@value Span $argument:ident) => { $argument.at() };
    (@value Option $argument:ident) => { $argument.map_or(0, $crate::gpu::Span::at) };
    (@value bool $argument:ident) => { u32::from($argument) };
    (@value $kind:ident $argument:ident) => { $argument };
    (@parameter Span) => { Parameter::Bytes(8) };
    (@parameter Option) => { Parameter::Bytes(8) };
    (@parameter bool) => { Parameter::Bytes(4) };
    (@parameter f64) => { Parameter::Double };
    (@parameter $kind:ident) => { Parameter::Bytes(size_of::<$kind>()) };
}

pub(crate) use kernels;

#[cfg(test)]
pub(crate) mod check {
    use std::collections::BTreeMap;
    use std::fs;
    use std::path::{Path, PathBuf};

    use crate::gpu::module::Module;

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Parameter {
        Double,
        Bytes(usize),
    }

    pub struct Declaration<'a> {
        pub names: &'a [&'static str],
        pub parameters: &'a [Parameter],
    }

    /// Reads `.param .u32 NAME` or `.param .align 4 .b8 NAME[12]`.
    fn parameter(text: &str) -> Parameter {
        let words = Vec::from_iter(text.split([' ', '[', ']']));
        match words[1..] {
            [".f64", _] => Parameter::Double,
            [".align", _, ".b8", _, bytes, _] => Parameter::Bytes(bytes.parse().unwrap()),
            [kind, _] => Parameter::Bytes(kind[2..].parse::<usize>().unwrap() / 8),
            _ => panic!("{text} is no parameter"),
        }
    }

    /// Fails unless the modules have just these kernels, with just these parameters.
    pub fn assert_agreement(modules: &'static [Module], declarations: &[Declaration]) {
        let mut compiled = BTreeMap::new();
        for module in modules {
            for entry in module.ptx.split(".entry ").skip(1) {
                let (name, rest) = entry.split_once('(').unwrap();
                let parameters = rest.split_once(')').unwrap().0.split(',').map(str::trim);
                compiled.insert((module.name, name), Vec::from_iter(parameters.map(parameter)));
            }
        }
        for declaration in declarations {
            for &name in declaration.names {
                let found = compiled.remove(&(Module::with_kernel(modules, name).name, name));
                assert_eq!(found.as_deref(), Some(declaration.parameters), "kernel {name}");
            }
        }
        assert!(compiled.is_empty(), "not declared: {:?}", compiled.keys());
    }

    pub fn project_path(relative: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
    }

    /// The text of each Rust file under a path.
    pub fn rust_sources(path: &Path) -> Vec<String> {
        if path.is_dir() {
            let entries = fs::read_dir(path).unwrap();
            return entries.flat_map(|entry| rust_sources(&entry.unwrap().path())).collect();
        }
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        Vec::from_iter(is_rust.then(|| fs::read_to_string(path).unwrap()))
    }

    #[test]
    fn every_module_is_declared_once() {
        let sources = rust_sources(&project_path("src"));
        let blocks = sources.iter().flat_map(|source| source.split("\nkernels! {").skip(1));
        // A block's first statement lists its modules.
        let declared: String = blocks.map(|block| block.split_once("];").unwrap().0).collect();
        for entry in fs::read_dir(project_path("kernels/ptx")).unwrap() {
            let quoted = format!("{:?}", entry.unwrap().path().file_stem().unwrap());
            assert_eq!(declared.matches(&quoted).count(), 1, "module {quoted}");
        }
    }
}
