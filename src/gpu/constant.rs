//! Constants that both Rust and the kernels state, and the test that keeps the two equal.

/// A `usize` that a file of `kernels` defines too: `constant!("scan.cuh", THREADS = 256)` is 256.
///
/// Write the value as the kernel's source does, less any suffix such as `u`.
macro_rules! constant {
    ($file:literal, $name:ident = $value:expr) => {
        std::convert::identity::<usize>($value)
    };
}

pub(crate) use constant;

#[cfg(test)]
mod tests {
    use std::fs;

    use crate::gpu::kernel::check::{project_path, rust_sources};

    #[test]
    fn constants_have_the_values_of_the_kernels_sources() {
        let mut compared = 0;
        for source in rust_sources(&project_path("src")) {
            for call in source.split("constant!(").skip(1) {
                // The text of this test holds the macro's name too, with no arguments.
                let Some((file, definition)) = arguments(call) else { continue };
                let (name, value) = definition.split_once(" = ").unwrap();
                assert_eq!(values_in(file, name), [value], "{name} in kernels/{file}");
                compared += 1;
            }
        }
        assert!(compared > 0);
    }

    /// Splits `"scan.cuh", THREADS = 256)` into the file and the definition.
    fn arguments(call: &str) -> Option<(&str, &str)> {
        let (file, definition) = call.split_once(')')?.0.split_once(',')?;
        Some((file.trim().trim_matches('"'), definition.trim()))
    }

    /// The value of each definition of `name` in a kernel's source, without its suffixes.
    fn values_in(file: &str, name: &str) -> Vec<String> {
        let source = fs::read_to_string(project_path("kernels").join(file)).unwrap();
        let value = |text: &str| text.split([',', ';']).next().unwrap().replace(['u', 'l'], "");
        source.split(&format!(" {name} = ")).skip(1).map(value).collect()
    }
}
