//! Compiles one version of a document after another, and parses only what was appended.

use std::sync::Arc;

use commonplace_types::{DocumentHash, DocumentHasher};

use crate::{
    body::Body, checkpoint::Checkpoint, compiled::Compiled, fields::Fields,
    fingerprint::Fingerprinter, frontmatter::Layout,
};

/// What is known of the last version of a document.
#[derive(Default)]
pub struct Recompiler {
    source: Arc<str>,
    hasher: DocumentHasher,
    /// The start of the body, and whether a sentence was looked for. What follows holds only for these.
    setting: (usize, bool),
    scan: Option<(Body, Checkpoint)>,
    fingerprinter: Fingerprinter,
}

impl Recompiler {
    /// The hash of any `source`, and what [`Compiled::new`] makes of it. This is much quicker if `source`
    /// starts with the last one.
    pub fn compile(&mut self, file_name: &str, source: &Arc<str>) -> (DocumentHash, Compiled) {
        if !source.starts_with(&*self.source) {
            *self = Self::default();
        }
        self.hasher.add(&source.as_bytes()[self.source.len()..]);
        self.source = Arc::clone(source);

        let layout = Layout::of(source);
        let fields = Fields::read(source, &layout);
        let setting @ (start, needs_sentence) = (layout.body, fields.description.is_empty());
        if std::mem::replace(&mut self.setting, setting) != setting {
            (self.scan, self.fingerprinter) = Default::default();
        }
        let (body, checkpoint) =
            Body::scan_appended(source, start, needs_sentence, self.scan.take());
        let compiled =
            Compiled::assemble(file_name, source, &layout, fields, &body, &mut self.fingerprinter);
        self.scan = checkpoint.map(|checkpoint| (body, checkpoint));
        (self.hasher.hash(), compiled)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "\n", "\n", "\n", "\n", "\n\n", "\r\n", "\r", "word", "word\n", "More words. ",
        "More words. And\n", " ", "  ", "    ", "\t", "- ", "\n- item", "\n- item", "* ", "1. ",
        "2. ", "> ", "# ", "## Head\n", "===\n", "---\n", "```\n", "~~~", "`", "`code`", "*",
        "**", "_", "a_b", "~~", "[", "]", "](", ")", "[[", "]]", "[[note]]", "[a](b.md)", "![",
        "[a]", "[a]: c.md", "[^n]", "[^n]: ", "<", ">", "<div>\n", "<!--", "-->", "<br>",
        "<a b=\"", "\"", "\\", "&lt;", "| a | b |\n", "a | b\n", "|-|-|\n", "#tag", " #other ",
        "{:#tag}", "{ #tag }", "import ", "from 'x';", "key:: value\n", "description: d\n", "%%",
        "[ ] ", "é", "!", "`a`_b", "e_", "[[a`b|c]]", "[[a<b c=\"|d]]", "[[a*b|c]]", "[a](b`c)",
        "|", "\">",
    ];

    #[test]
    fn each_version_compiles_as_it_does_alone() {
        for seed in 0..600 {
            let mut random = StdRng::seed_from_u64(seed);
            // Few kinds of piece in one text make it likelier that they meet.
            let mut pieces: Vec<_> = PIECES.sample(&mut random, 12).copied().collect();
            pieces.extend(["\n", "word\n"]);
            let file_name = ["a.md", "index.md", "a.mdx"].choose(&mut random).unwrap();
            let (mut recompiler, mut text) = (Recompiler::default(), String::new());
            for _ in 0..30 {
                if random.random_ratio(1, 100) {
                    text.insert_str(0, pieces.choose(&mut random).unwrap());
                } else if random.random_ratio(1, 60) {
                    text += &"long é ".repeat(random.random_range(240..260));
                }
                let count = random.random_range(0..4);
                text.extend(pieces.choose_iter(&mut random).unwrap().take(count).copied());
                let expected = (DocumentHash::of(text.as_bytes()), Compiled::new(file_name, &text));
                assert_eq!(
                    recompiler.compile(file_name, &text.as_str().into()),
                    expected,
                    "{text:?}"
                );
            }
        }
    }

    #[test]
    fn an_append_can_close_what_no_event_showed_as_open() {
        for (opening, closing) in [("`a`_b", "e_"), ("[[x]]_b", "e_"), ("[[it`s|label]]", "`z`")] {
            let (mut recompiler, first) = (Recompiler::default(), format!("{opening}\nc\nd\n"));
            recompiler.compile("a.md", &first.as_str().into());
            let text = format!("{first}{closing}\n");
            assert_eq!(
                recompiler.compile("a.md", &text.as_str().into()).1,
                Compiled::new("a.md", &text)
            );
        }
    }

    #[test]
    fn only_the_last_lines_of_a_log_are_parsed_again() {
        for entry in [
            "Ran the job_queue twice, see [[jobs]] and `make`. #ops\n",
            "- [12:00] Ran *it* again\n",
            "\n## Monday\n\nRan it.\n",
            "1. Ran it\r\n",
        ] {
            let (mut recompiler, mut text) = (Recompiler::default(), "# Log\n".to_owned());
            for _ in 0..100 {
                text += entry;
                recompiler.compile("log.md", &text.as_str().into());
            }
            let (_, checkpoint) = recompiler.scan.unwrap();
            assert!(text.len() - checkpoint.at <= 2 * entry.len(), "{entry}");
        }
    }
}
