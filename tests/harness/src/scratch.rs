//! Temporary folders that go even when their test is killed.

use std::{
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

/// Once its input closes, removes the folder, in which dying processes may still be writing.
const SWEEPER: &str = r#"read -r _ || sleep 1; rm -rf "$1" || { sleep 5; rm -rf "$1"; }"#;

/// An empty folder that only this user can enter.
pub struct Scratch {
    path: PathBuf,
    sweeper: Child,
}

impl Scratch {
    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Default for Scratch {
    fn default() -> Self {
        let path = std::env::temp_dir().join(format!("commonplace-{:x}", rand::random::<u64>()));
        let sweeper = Command::new("/bin/sh")
            .args(["-c", SWEEPER, "sweeper"])
            .arg(&path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("/bin/sh runs");
        commonplace_local::create_private_dir(&path).expect("the temporary folder is writable");
        Self { path, sweeper }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(input) = &mut self.sweeper.stdin {
            let _ = std::io::Write::write_all(input, b"now\n");
        }
        let _ = self.sweeper.wait();
    }
}
