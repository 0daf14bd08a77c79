//! Writes a unified diff.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use commonplace_types::Address;
use similar::{Algorithm, ChangeTag, udiff::UnifiedHunkHeader};

const CONTEXT_LINES: usize = 3;
/// After this the patch is still right, but may be longer than it need be.
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// The patch from `old` to `new`, where `None` is a document that does not exist.
pub(super) fn unified(address: &Address, old: Option<&str>, new: Option<&str>) -> String {
    // Only a line feed ends a line, as for `patch` and `git apply`; the library would also split at
    // a lone carriage return.
    let [old_lines, new_lines] =
        [old, new].map(|text| text.unwrap_or_default().split_inclusive('\n').collect::<Vec<_>>());
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let steps =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline);

    // The tab marks where a name with spaces ends.
    let end = if address.as_str().contains(' ') { "\t" } else { "" };
    let name = |side, text: Option<_>| {
        text.map_or("/dev/null".into(), |_| format!("{side}/{address}{end}"))
    };
    let mut patch = format!("--- {}\n+++ {}\n", name("a", old), name("b", new));
    for hunk in similar::group_diff_ops(steps, CONTEXT_LINES) {
        let _ = writeln!(patch, "{}", UnifiedHunkHeader::new(&hunk));
        for line in hunk.iter().flat_map(|step| step.iter_changes(&old_lines, &new_lines)) {
            patch.push(match line.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            });
            patch.push_str(line.value());
            if !line.value().ends_with('\n') {
                patch.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
    patch
}
