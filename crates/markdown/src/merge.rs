//! Merges two texts that were both changed from a third.
//!
//! Changes to neighbouring lines merge. The usual diff3 rule makes them conflict, which would fail
//! for every list that agents append to.

use std::{
    borrow::Cow,
    collections::HashSet,
    ops::Range,
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffTag};

use crate::edit::line_break;

/// After this, a comparison reports one large change, which conflicts where several small ones might not.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// Lines of the base, and what one side put in their place.
struct Hunk<'a> {
    base: Range<usize>,
    lines: &'a [&'a str],
}

/// `base` with the changes of both `ours` and `theirs`, or `None` if they overlap.
pub fn merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
    // An append gives the last line a line break. That must not count as a change of that line.
    let ending = line_break(if ours.contains('\n') { ours } else { base });
    let texts = [base, ours, theirs];
    let is_open = texts.map(|text| !text.is_empty() && !text.ends_with('\n'));
    let closed = |side: usize| Cow::from(texts[side]) + if is_open[side] { ending } else { "" };
    let texts = [0, 1, 2].map(closed);
    let [base, ours, theirs] = texts.each_ref().map(|it| Vec::from_iter(it.split_inclusive('\n')));

    let mut hunks =
        [changes(&base, &ours), changes(&base, &theirs)].into_iter().flatten().collect::<Vec<_>>();
    hunks.sort_by_key(|hunk| (hunk.base.start, hunk.base.end));
    hunks.dedup_by(|later, earlier| {
        if extends(later, earlier) {
            std::mem::swap(later, earlier);
        }
        extends(earlier, later)
    });
    if hunks.windows(2).any(|pair| overlap(&pair[0], &pair[1])) {
        return None;
    }
    let (mut merged, mut copied) = (String::new(), 0);
    for hunk in hunks {
        merged.extend(base[copied..hunk.base.start].iter().chain(hunk.lines).copied());
        copied = hunk.base.end;
    }
    merged.extend(base[copied..].iter().copied());
    let stays_open = if is_open[1] == is_open[0] { is_open[2] } else { is_open[1] };
    if stays_open && merged.ends_with(ending) {
        merged.truncate(merged.len() - ending.len());
    }
    Some(merged)
}

fn changes<'a>(base: &[&'a str], changed: &'a [&'a str]) -> Vec<Hunk<'a>> {
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, base, changed, deadline);
    let (mut hunks, mut base_at, mut changed_at) = (Vec::new(), 0, 0);
    for run in steps.chunk_by(|a, b| (a.tag() == DiffTag::Equal) == (b.tag() == DiffTag::Equal)) {
        let base_end = base_at + run.iter().map(|step| step.old_range().len()).sum::<usize>();
        let changed_end = changed_at + run.iter().map(|step| step.new_range().len()).sum::<usize>();
        if run[0].tag() != DiffTag::Equal {
            hunks.push(Hunk { base: base_at..base_end, lines: &changed[changed_at..changed_end] });
        }
        (base_at, changed_at) = (base_end, changed_end);
    }
    hunks
}

/// Whether `longer` makes the change of `shorter`, and perhaps more beside it.
fn extends(longer: &Hunk<'_>, shorter: &Hunk<'_>) -> bool {
    // To rewrite lines is no extension of deleting them.
    if shorter.lines.is_empty() {
        return longer.base == shorter.base && longer.lines.is_empty();
    }
    let is_within = longer.base.start <= shorter.base.start && shorter.base.end <= longer.base.end;
    let opens = longer.base.start == shorter.base.start && longer.lines.starts_with(shorter.lines);
    let closes = longer.base.end == shorter.base.end && longer.lines.ends_with(shorter.lines);
    is_within && (opens || closes)
}

/// Two insertions at one place overlap too, since nothing says which goes first.
fn overlap(first: &Hunk<'_>, second: &Hunk<'_>) -> bool {
    // If changes that touch add the same line, one side may have made the other's change already.
    let repeats = || {
        let added: HashSet<_> =
            first.lines.iter().filter(|it| it.contains(char::is_alphanumeric)).collect();
        second.lines.iter().any(|line| added.contains(line))
    };
    second.base.start < first.base.end
        || first.base == second.base
        || (second.base.start == first.base.end && repeats())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn neighbouring_changes_merge_and_overlapping_ones_do_not() {
        for (base, ours, theirs, merged) in [
            ("a\nb\n", "a\nb\nc\n", "a\n", Some("a\nc\n")),
            ("a\nb", "a\nb\nc", "a", Some("a\nc")),
            ("a\r\nb", "a\r\nb\r\nc", "a", Some("a\r\nc")),
            ("a\nb\n", "A\nb\n", "a\nB\n", Some("A\nB\n")),
            ("a\nb\n", "a\nB\n", "a\nB\n", Some("a\nB\n")),
            ("a\nb\n", "a\nB\nc\n", "a\nB\n", Some("a\nB\nc\n")),
            ("a\nc\n", "a\nb\nC\n", "a\nb\nc\n", Some("a\nb\nC\n")),
            ("a\n", "a\n", "a", Some("a")),
            ("a\nb\n", "a\nx\n", "a\n", None),
            ("a\nb\n", "a\nx\n", "a\ny\n", None),
            ("a\nb\n", "a\nx\nb\n", "a\ny\nb\n", None),
            ("a\nb\nc\n", "a\nb\nx\nc\n", "a\n", None),
        ] {
            assert_eq!(
                merge(base, ours, theirs).as_deref(),
                merged,
                "{base:?} {ours:?} {theirs:?}"
            );
        }
    }

    #[test]
    fn a_merge_has_exactly_the_lines_that_neither_side_removed() {
        let (rng, mut merges) = (&mut StdRng::seed_from_u64(1), 0);
        for _ in 0..2000 {
            let base: Vec<_> = (0..rng.random_range(0..12)).map(|it| format!("{it}\n")).collect();
            let [ours, theirs] = ["ours", "theirs"].map(|side| {
                let mut lines = base.clone();
                for number in 0..rng.random_range(0..3) {
                    let at = rng.random_range(0..=lines.len());
                    let end = lines.len().min(at + rng.random_range(0..3));
                    lines.splice(
                        at..end,
                        rng.random_bool(0.6).then(|| format!("{side} {number}\n")),
                    );
                }
                lines
            });
            let Some(merged) = merge(&base.concat(), &ours.concat(), &theirs.concat()) else {
                continue;
            };
            let again = merge(&base.concat(), &merged, &theirs.concat());
            assert!(
                again.as_ref().is_none_or(|again| *again == merged),
                "{again:?} after {merged:?}"
            );
            let merged: Vec<_> = merged.split_inclusive('\n').map(String::from).collect();
            for (side, other) in [(&ours, &theirs), (&theirs, &ours)] {
                let kept = side.iter().filter(|it| other.contains(it) || !base.contains(it));
                assert!(kept.eq(merged.iter().filter(|it| side.contains(it))), "{merged:?}");
            }
            assert!(merged.iter().all(|it| ours.contains(it) || theirs.contains(it)));
            merges += 1;
        }
        assert!(merges > 1500, "{merges}");
    }
}
