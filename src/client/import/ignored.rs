//! What `.gitignore` files exclude.
//!
//! The walker could read them itself, but it takes `{a,b}` for a choice, where git sees plain text.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

/// The rules that hold in one folder, nearest first.
type Rules = Arc<[Arc<Gitignore>]>;

pub(super) struct Ignored {
    /// The highest folder whose `.gitignore` counts.
    top: PathBuf,
    rules: Mutex<HashMap<PathBuf, Rules>>,
}

impl Ignored {
    /// As for git, the files above `root` count only within a repository.
    pub(super) fn under(root: &Path) -> Self {
        let repository = root.ancestors().find(|dir| dir.join(".git").exists());
        Self { top: repository.unwrap_or(root).into(), rules: Mutex::default() }
    }

    pub(super) fn contains(&self, path: &Path, is_folder: bool) -> bool {
        let rules = self.rules_above(path);
        let mut verdicts = rules.iter().map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    fn rules_above(&self, path: &Path) -> Rules {
        let Some(dir) = path.parent().filter(|_| path != self.top) else { return Rules::default() };
        if let Some(rules) = self.rules.lock().get(dir) {
            return Arc::clone(rules);
        }
        let outer = self.rules_above(dir);
        let rules: Rules = read(dir).into_iter().chain(outer.iter().cloned()).collect();
        self.rules.lock().insert(dir.into(), Arc::clone(&rules));
        rules
    }
}

fn read(dir: &Path) -> Option<Arc<Gitignore>> {
    let bytes = fs::read(dir.join(".gitignore")).ok()?;
    let mut builder = GitignoreBuilder::new(dir);
    for line in encoding_rs::UTF_8.decode(&bytes).0.lines() {
        // A bad pattern is passed over, as git does.
        let _ = builder.add_line(None, &escape_braces(line));
    }
    builder.build().ok().map(Arc::new)
}

fn escape_braces(pattern: &str) -> String {
    let (mut escaped, mut follows_escape) = (String::new(), false);
    for letter in pattern.chars() {
        if matches!(letter, '{' | '}') && !follows_escape {
            escaped.push('\\');
        }
        follows_escape = letter == '\\' && !follows_escape;
        escaped.push(letter);
    }
    escaped
}
