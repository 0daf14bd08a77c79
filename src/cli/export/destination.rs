//! A folder that takes new files, and only inside itself.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::fd::OwnedFd,
    path::Path,
};

use anyhow::{Context, bail, ensure};
use commonplace_types::Address;
use rustix::{
    fs::{AtFlags, Mode, OFlags, mkdirat, openat, unlinkat},
    io::Errno,
};

pub(super) enum Saved {
    Written,
    /// A file with the same bytes was there, so an interrupted export can be run again.
    AlreadyThere,
}

/// Every name is opened relative to its open parent and without following links, so no link
/// leads a write elsewhere, whenever it was made.
pub(super) struct Destination {
    root: OwnedFd,
    /// The folder last written to. Documents arrive sorted, so the next one usually shares it.
    recent: Option<(String, OwnedFd)>,
}

impl Destination {
    pub(super) fn open(dir: &Path) -> io::Result<Self> {
        fs::create_dir_all(dir)?;
        Ok(Self { root: File::open(dir)?.into(), recent: None })
    }

    pub(super) fn save(&mut self, address: &Address, content: &str) -> anyhow::Result<Saved> {
        let (folder, name) =
            address.as_str().rsplit_once('/').context("the address has no bundle")?;
        let parent = match self.recent.take() {
            Some((recent, parent)) if recent == folder => parent,
            _ => self.make_folder(folder)?,
        };
        let saved = create(&parent, name, content);
        self.recent = Some((folder.to_owned(), parent));
        saved
    }

    fn make_folder(&self, folder: &str) -> anyhow::Result<OwnedFd> {
        let mut parent = self.root.try_clone()?;
        for name in folder.split('/') {
            match mkdirat(&parent, name, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(error) => return Err(error.into()),
            }
            let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            parent = match openat(&parent, name, flags, Mode::empty()) {
                Err(Errno::LOOP | Errno::NOTDIR) => bail!("{name} is a link or file, not a folder"),
                opened => opened?,
            };
        }
        Ok(parent)
    }
}

fn create(parent: &OwnedFd, name: &str, content: &str) -> anyhow::Result<Saved> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = match openat(parent, name, flags, Mode::from_raw_mode(0o666)) {
        Err(Errno::EXIST) => {
            ensure!(
                holds(parent, name, content).unwrap_or(false),
                "a different file has that name, or one that this disk takes for the same"
            );
            return Ok(Saved::AlreadyThere);
        }
        opened => File::from(opened?),
    };
    if let Err(error) = file.write_all(content.as_bytes()) {
        unlinkat(parent, name, AtFlags::empty())?;
        return Err(error.into());
    }
    Ok(Saved::Written)
}

fn holds(parent: &OwnedFd, name: &str, content: &str) -> io::Result<bool> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(openat(parent, name, flags, Mode::empty())?);
    let mut bytes = Vec::new();
    (&file).take(content.len() as u64 + 1).read_to_end(&mut bytes)?;
    Ok(file.metadata()?.is_file() && bytes == content.as_bytes())
}
