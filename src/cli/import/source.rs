//! The name under which the server remembers what a folder last imported.

use std::{
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
    time::UNIX_EPOCH,
};

use commonplace_types::DocumentHash;

use super::ignored::is_repository;

/// The source of every import that names none over HTTP, whichever folder it came from.
pub(super) const DEFAULT: &str = "default";

pub(super) fn parse_source(name: &str) -> anyhow::Result<String> {
    anyhow::ensure!(
        (1..=255).contains(&name.chars().count()) && !name.contains(char::is_control),
        "a source is named by 1 to 255 printable characters"
    );
    Ok(name.into())
}

/// The source of this one copy of a folder, whose path is canonical: a hash of what a move or a
/// reboot preserves and a copy does not. The device's number may change with every mount.
pub(super) fn source_of(folder: &Path) -> std::io::Result<String> {
    // Git removes and remakes the folders of a worktree, so those go by their place in it.
    let root = folder.ancestors().find(|dir| is_repository(dir)).unwrap_or(folder);
    let place = &folder.as_os_str().as_bytes()[root.as_os_str().len()..];
    let metadata = fs::metadata(root)?;
    // The birth time tells a folder from a deleted one whose inode it reuses.
    let born = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let born = born.map_or(0, |born| born.as_nanos());
    // An inode's number alone recurs on other disks.
    let path = if born == 0 { root.as_os_str().as_bytes() } else { b"" };
    // Machines that were started from one disk image agree on everything else.
    let machine = fs::read("/etc/machine-id").unwrap_or_default();
    let numbers = format!("{} {born} {}", metadata.ino(), snapshot_id(root)?);
    let hash = DocumentHash::of(&[numbers.as_bytes(), path, place, &machine].join(&0));
    Ok(format!("folder-{}", hex::encode(&hash.as_bytes()[..16])))
}

/// Snapshots on Btrfs and ZFS repeat inodes and birth times, but each has a lasting id. On other
/// file systems that id may change with the device's number.
#[cfg(target_os = "linux")]
fn snapshot_id(root: &Path) -> std::io::Result<u64> {
    const BTRFS: u32 = 0x9123_683e;
    const ZFS: u32 = 0x2fc1_2fc1;
    Ok(match rustix::fs::statfs(root)?.f_type as u32 {
        BTRFS | ZFS => rustix::fs::statvfs(root)?.f_fsid,
        _ => 0,
    })
}

#[cfg(not(target_os = "linux"))]
fn snapshot_id(_: &Path) -> std::io::Result<u64> {
    Ok(0)
}
