//! The memory limit of Linux control groups, which containers and schedulers set.

use std::fs;
use std::path::Path;

/// The lowest limit on this process's group or on any group above it.
pub(super) fn memory_limit() -> Option<u64> {
    lowest_limit(&fs::read_to_string("/proc/self/cgroup").ok()?, "/sys/fs/cgroup".as_ref())
}

/// `membership` has a line `NUMBER:CONTROLLERS:GROUP` for each hierarchy under `mount`.
///
/// A group may lack the files, or in a container its whole folder. Those above it bind all the same.
fn lowest_limit(membership: &str, mount: &Path) -> Option<u64> {
    let mut files = Vec::new();
    for line in membership.lines() {
        let [_, controllers, group] = Vec::from_iter(line.splitn(3, ':'))[..] else { continue };
        let names = match controllers {
            // Version 2. Past `memory.high` a process is not killed, but slowed to a crawl.
            "" => &["memory.max", "memory.high"][..],
            _ if controllers.split(',').any(|name| name == "memory") => &["memory.limit_in_bytes"],
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            files.extend(names.iter().map(|name| mount.join(controllers).join(group).join(name)));
        }
    }
    files.iter().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_to_the_root_binds() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("job/memory.max", "800\n"),
            ("job/memory.high", "max\n"),
            ("job/loose/memory.max", "900\n"),
            ("job/slowed/memory.max", "max\n"),
            ("job/slowed/memory.high", "500\n"),
            ("free/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "700\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        for (membership, limit) in [
            ("0::/job/loose\n", Some(800)),
            ("0::/job/slowed\n", Some(500)),
            ("0::/job/without:files\n", Some(800)),
            ("0::/free\n", None),
            ("5:cpu:/job\n4:memory:/docker/hidden\n0::/\n", Some(700)),
        ] {
            assert_eq!(lowest_limit(membership, mount.path()), limit, "{membership}");
        }
    }
}
