//! A user's folder.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use commonplace_harness::{Client, Ran, Scratch};

pub(super) struct Folder {
    pub(super) path: PathBuf,
    _scratch: Scratch,
}

pub(super) fn copy_all(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-a").args([from, to]).status().expect("cp runs").success());
}

/// A tenant, and the folder `notes` that was imported into it.
pub(super) async fn imported(files: &[(&str, &str)]) -> (Client, Folder) {
    let (tenant, folder) = (super::tenant().await, Folder::new("notes", files));
    folder.import(&tenant, &[]).await.ok();
    (tenant, folder)
}

impl Folder {
    /// A folder called `name`, alone in its parent, with these files and texts.
    pub(super) fn new(name: &str, files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::default();
        let folder = Self { path: scratch.path().join(name), _scratch: scratch };
        fs::create_dir(&folder.path).expect("the folder is made");
        for (file, text) in files {
            folder.write(file, text);
        }
        folder
    }

    /// A copy of the same name in another place, made by `cp -a`.
    pub(super) fn copy(&self) -> Self {
        let copy = Self::new(&self.path.file_name().expect("it has a name").to_string_lossy(), &[]);
        copy_all(&self.path.join("."), &copy.path);
        copy
    }

    pub(super) fn write(&self, file: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let file = self.path.join(file);
        fs::create_dir_all(file.parent().expect("a file has a parent"))
            .expect("its parent is made");
        fs::write(file, bytes).expect("the file is written");
    }

    pub(super) fn link(&self, name: &str, target: impl AsRef<Path>) {
        symlink(target, self.path.join(name)).expect("the link is made");
    }

    pub(super) fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path.join(from), self.path.join(to)).expect("it is renamed");
    }

    pub(super) fn remove(&self, name: &str) {
        let path = self.path.join(name);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).expect("it is removed");
    }

    /// Every regular file's text, by relative path.
    pub(super) fn files(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for entry in ignore::WalkBuilder::new(&self.path).standard_filters(false).build() {
            let entry = entry.expect("the folder is readable");
            if entry.file_type().is_some_and(|kind| kind.is_file()) {
                let name = entry.path().strip_prefix(&self.path).expect("it is inside");
                let text = fs::read_to_string(entry.path()).expect("it is UTF-8");
                files.insert(name.to_string_lossy().into(), text);
            }
        }
        files
    }

    pub(super) async fn import(&self, tenant: &Client, options: &[&str]) -> Ran {
        tenant.cli(&[&["import"], options].concat()).arg(&self.path).await
    }

    pub(super) async fn export(&self, tenant: &Client, options: &[&str]) -> Ran {
        tenant.cli(&[&["export"], options].concat()).arg(&self.path).await
    }
}
