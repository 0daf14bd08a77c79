//! When a document was last changed, and by whom.

use std::sync::Arc;

use jiff::Timestamp;

const MAX_CLIENT_CHARACTERS: usize = 64;

/// The time and the author of the revision that last changed a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// When that revision was committed.
    pub updated: Timestamp,
    /// As [`author_name`] writes it.
    pub author: Arc<str>,
}

/// The author of a commit: the token's name, with that of the program which used it in parentheses.
///
/// A program names itself, so it is given no characters with which to pose as a token.
pub fn author_name(token: &str, client: &str) -> String {
    let is_plain = |letter: &char| letter.is_alphanumeric() || " -_./@+".contains(*letter);
    let client: String = client.chars().filter(is_plain).take(MAX_CLIENT_CHARACTERS).collect();
    match client.trim() {
        "" => token.into(),
        client => format!("{token} ({client})"),
    }
}

/// Whether `name` is all of `author`, or its token, or its program.
pub fn is_author(author: &str, name: &str) -> bool {
    let parts = author.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    author == name || parts.is_some_and(|(token, client)| token == name || client == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_author_is_known_by_its_token_or_its_program() {
        let author = author_name("ci", "editor)\n(admin\t");
        assert_eq!(author, "ci (editoradmin)");
        let known = ["ci", "editoradmin", &author, "admin", "c"].map(|it| is_author(&author, it));
        assert_eq!(known, [true, true, true, false, false]);
        assert_eq!(author_name("ci", " \n"), "ci");
    }
}
