//! What the user sees: results on stdout, everything else on stderr.
//!
//! Stored text is written by others, so it never reaches a terminal with its control characters.

use std::{
    borrow::Cow,
    fmt,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use anyhow::Context;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

/// Whoever read stdout has gone.
#[derive(Debug)]
struct PipeClosed;

impl fmt::Display for PipeClosed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("stdout was closed")
    }
}

impl std::error::Error for PipeClosed {}

/// Turns a closed stdout into success: its reader has all that it wanted, as `head` does.
pub(crate) fn unless_pipe_closed(error: anyhow::Error) -> anyhow::Result<()> {
    if error.is::<PipeClosed>() { Ok(()) } else { Err(error) }
}

/// Writes a result: byte for byte to a pipe or file, and made harmless to a terminal.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    let text = if stdout.is_terminal() { harmless(text) } else { text.into() };
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(PipeClosed.into()),
        outcome => outcome.context("cannot write the result"),
    }
}

/// As [`print`], ending with a line break if the text does not.
pub(crate) fn print_line(text: &str) -> anyhow::Result<()> {
    if text.ends_with('\n') { print(text) } else { print(&format!("{text}\n")) }
}

/// Writes a line that is not a result.
pub(crate) fn note(message: impl fmt::Display) {
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", harmless(&message.to_string()));
}

/// Spells out the characters that could command a terminal or reorder a line. The escapes are
/// JSON's, so JSON keeps its meaning.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    let mut escaped = String::new();
    let mut copied = 0;
    for (at, c) in text.char_indices() {
        let is_harmful = match c {
            '\n' | '\t' => false,
            '\r' => !text[at..].starts_with("\r\n"),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
            _ => c.is_control(),
        };
        if is_harmful {
            escaped.push_str(&text[copied..at]);
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
            copied = at + c.len_utf8();
        }
    }
    if copied == 0 { text.into() } else { (escaped + &text[copied..]).into() }
}

/// Free text on one line, fit for a cell of TSV.
pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A count with its noun, as in `1 file` and `1,200 files`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count as u64), if count == 1 { "" } else { "s" })
}

/// A bar over a number of files. It shows only on a terminal, and leaves no trace.
pub(crate) fn progress(activity: &'static str, files: usize) -> ProgressBar {
    let template = "{spinner} {msg:10} {bar:30} {human_pos}/{human_len} {elapsed}";
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    let bar = ProgressBar::new(files as u64).with_style(style).with_message(activity);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.with_finish(ProgressFinish::AndClear)
}
