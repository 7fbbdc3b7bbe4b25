//! Runs shell commands in a fresh folder, with superk on the path.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::Value;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        self.read(name).parse().unwrap()
    }

    /// The names in the folder, hidden ones too, in order.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    /// `$SAMPLE` is the sample of reads, and `$FIXTURES` the folder of fixtures.
    pub fn command(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_superk")).parent().unwrap();
        let mut command = Command::new("bash");
        command
            .args(["-o", "pipefail", "-ec", script])
            .current_dir(self.0.path())
            .env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()))
            .env("SAMPLE", fs::canonicalize("data/SRR059298_20k.fq.gz").unwrap())
            .env("FIXTURES", fs::canonicalize("tests/fixtures").unwrap())
            .env_remove("SUPERK_DEVICE");
        command
    }

    fn run(&self, script: &str, status: i32) -> (String, String) {
        let Output { status: found, stdout, stderr } = self.command(script).output().unwrap();
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(found.code(), Some(status), "{script}\n{stderr}");
        (stdout, stderr)
    }

    /// The standard output of a script that must succeed.
    pub fn out(&self, script: &str) -> String {
        self.run(script, 0).0
    }

    /// The most resident bytes of a command, up to the last mebibyte of what it prints.
    pub fn peak_memory(&self, command: &str) -> u64 {
        let mut child =
            self.command(&format!("exec {command}")).stdout(Stdio::piped()).spawn().unwrap();
        let mut printed = child.stdout.take().unwrap();
        let mut buffer = vec![0; 1 << 20];
        let mut bytes = 0;
        while printed.read_exact(&mut buffer).is_ok() {
            bytes = peak_of(child.id()).unwrap_or(bytes);
        }
        assert!(child.wait().unwrap().success() && bytes > 0, "{command}");
        bytes
    }

    /// The same for a command that prints little, up to a moment before it ends.
    pub fn peak_memory_in_all(&self, command: &str) -> u64 {
        let mut child =
            self.command(&format!("exec {command}")).stdout(Stdio::null()).spawn().unwrap();
        let mut bytes = 0;
        while child.try_wait().unwrap().is_none() {
            bytes = peak_of(child.id()).unwrap_or(bytes);
            thread::sleep(Duration::from_millis(5));
        }
        assert!(child.wait().unwrap().success() && bytes > 0, "{command}");
        bytes
    }

    /// Checks a script's exit status, and that its standard error has these words.
    pub fn says(&self, script: &str, status: i32, words: &[&str]) {
        let message = self.run(script, status).1;
        assert!(words.iter().all(|word| message.contains(word)), "{script}\n{message}");
    }
}

/// The most resident bytes of a process so far, unless it has ended.
fn peak_of(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<u64>().unwrap() << 10)
}
