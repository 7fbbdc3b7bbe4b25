//! `superk devices`.

use superk::{Devices, GpuDescription};

use super::terminal::{Result, print};

pub(super) fn run() -> Result<()> {
    let Devices { vector_level, threads, gpus, .. } = superk::devices();
    let mut text = format!("cpu\t{vector_level}, {threads} threads\n");
    match gpus {
        Ok(gpus) => text.extend(gpus.iter().map(describe)),
        Err(reason) => text += &format!("gpu\tnone: {reason}\n"),
    }
    print(text.as_bytes())
}

fn describe(gpu: &GpuDescription) -> String {
    let GpuDescription { number, name, memory, capability: (major, minor), usable, .. } = gpu;
    match usable {
        Ok(()) => format!(
            "gpu:{number}\t{name}, {} MiB, compute capability {major}.{minor}\n",
            memory >> 20
        ),
        Err(reason) => format!("gpu:{number}\tunusable: {reason}\n"),
    }
}
