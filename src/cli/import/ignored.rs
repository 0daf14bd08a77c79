//! What git ignores.

use std::{
    borrow::Cow,
    fs,
    io::ErrorKind,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, bail, ensure};
use commonplace_types::nfc;
use encoding_rs::Encoding;
use gix_ignore::{Search, glob::pattern::Case, search::Ignore};

use super::{git::Settings, placeholder};

/// The rules that hold in one folder.
#[derive(Clone, Default)]
pub(super) struct Rules {
    /// A later file overrides an earlier one.
    files: Vec<Arc<RuleFile>>,
    case: Case,
    precompose_unicode: bool,
}

struct RuleFile {
    /// The folder that its patterns are relative to.
    dir: PathBuf,
    patterns: Search,
}

impl Rules {
    /// What `root` inherits. As for git, the folders above it count only within a repository.
    pub(super) fn above(root: &Path) -> anyhow::Result<Self> {
        let Some(depth) = root.ancestors().position(is_repository) else {
            return Ok(Self::default());
        };
        let parents: Vec<_> = root.ancestors().skip(1).take(depth).collect();
        parents.into_iter().try_rfold(Self::default(), Self::enter)
    }

    /// The rules inside `dir`, given those that hold around it.
    pub(super) fn enter(mut self, dir: &Path) -> anyhow::Result<Self> {
        self.add_rules_of(dir).with_context(|| {
            format!("nothing was imported, as what git ignores in {} is unknown", dir.display())
        })?;
        Ok(self)
    }

    pub(super) fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let verdict = self.files.iter().rev().find_map(|file| {
            let relative = path.strip_prefix(&file.dir).ok()?;
            let composed = relative.to_str().filter(|_| self.precompose_unicode).map(nfc);
            let name = composed.as_deref().map_or(relative.as_os_str().as_bytes(), str::as_bytes);
            let found = file.patterns.pattern_matching_relative_path(
                name.into(),
                Some(is_folder),
                self.case,
            );
            Some(!found?.pattern.is_negative())
        });
        verdict.unwrap_or(false)
    }

    fn add_rules_of(&mut self, dir: &Path) -> anyhow::Result<()> {
        if dir.join(".git").exists() {
            if is_repository(dir) {
                self.files.clear();
            }
            let Settings { exclude_files, ignore_case, precompose_unicode } = Settings::of(dir)?;
            self.case = if ignore_case { Case::Fold } else { Case::Sensitive };
            self.precompose_unicode = precompose_unicode;
            exclude_files.iter().try_for_each(|file| self.add_file(dir, file))?;
        }
        self.add_file(dir, &dir.join(".gitignore"))
    }

    fn add_file(&mut self, dir: &Path, file: &Path) -> anyhow::Result<()> {
        let bytes = read(file).with_context(|| format!("cannot read {}", file.display()))?;
        if !bytes.is_empty() {
            let mut patterns = Search::default();
            let syntax = Ignore { support_precious: false };
            patterns.add_patterns_buffer(&without_utf16(&bytes), file, None, syntax)?;
            self.files.push(Arc::new(RuleFile { dir: dir.into(), patterns }));
        }
        Ok(())
    }
}

/// An empty `.git`, such as a sync tool leaves, does not end the rules of the folders above.
pub(super) fn is_repository(dir: &Path) -> bool {
    dir.join(".git").is_file() || dir.join(".git/HEAD").exists()
}

/// A file of rules, which is empty if there is none.
fn read(file: &Path) -> anyhow::Result<Vec<u8>> {
    match fs::metadata(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            ensure!(!file.is_symlink(), "the link is broken");
            ensure!(!placeholder::stands_in_for(file), placeholder::CAUSE);
            Ok(Vec::new())
        }
        Err(error) => Err(error.into()),
        Ok(metadata) if metadata.is_file() || file == Path::new("/dev/null") => Ok(fs::read(file)?),
        Ok(_) => bail!("it is not a regular file"),
    }
}

/// PowerShell saves rules as UTF-16. Git cannot read those, but their writer meant them.
fn without_utf16(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != encoding_rs::UTF_8 => {
            encoding.decode(bytes).0.into_owned().into_bytes().into()
        }
        _ => bytes.into(),
    }
}
