//! Judges a record against the final history, which gives the order of all commits.

use std::collections::HashMap;

use super::record::{Outcome, Record, Span, Target};

/// Every broken promise, each starting with its kind.
pub(super) fn check(record: &Record) -> Vec<String> {
    let places =
        record.history.iter().enumerate().map(|(place, (revision, _))| (&**revision, place));
    let mut checker = Checker { record, places: places.collect(), violations: Vec::new() };
    let versions = checker.replay();
    checker.writes();
    checker.reads(&versions);
    checker.real_time();
    checker.feeds();
    checker.engrams();
    checker.violations
}

struct Checker<'a> {
    record: &'a Record,
    /// Each revision's place in history.
    places: HashMap<&'a str, usize>,
    violations: Vec<String>,
}

/// For each pair: the places at which it changed, with the write that changed it.
type Versions = HashMap<usize, Vec<(usize, usize)>>;

impl Checker<'_> {
    fn replay(&mut self) -> Versions {
        let (mut versions, mut journal) = (Versions::new(), Vec::new());
        for (place, &(_, write)) in self.record.history.iter().enumerate() {
            match self.record.writes[write].target {
                Target::Pair { pair, replaces } => {
                    let versions = versions.entry(pair).or_default();
                    let current = versions.last().map_or(0, |last| last.1);
                    if current != replaces {
                        self.violations.push(format!("two winners: writes {current} and {write}"));
                    }
                    versions.push((place, write));
                }
                Target::Journal => journal.push(write),
                Target::Everything => {}
            }
        }
        if journal != self.record.journal {
            self.violations.push("lost line: the journal is not what history says".into());
        }
        versions
    }

    fn writes(&mut self) {
        let mut commits = vec![Vec::new(); self.record.writes.len()];
        for (revision, write) in &self.record.history {
            commits[*write].push(revision);
        }
        for (number, (write, commits)) in self.record.writes.iter().zip(commits).enumerate() {
            let violation = match &write.outcome {
                _ if commits.len() > 1 => "duplicate",
                Outcome::Committed { revision } if commits != [revision] => "lost write",
                Outcome::Refused if !commits.is_empty() => "refused but committed",
                _ => continue,
            };
            self.violations.push(format!("{violation}: write {number}"));
        }
    }

    fn reads(&mut self, versions: &Versions) {
        for read in &self.record.reads {
            let Some(&place) = self.places.get(&*read.revision) else {
                self.violations.push(format!("lost write: {} saw {}", read.route, read.revision));
                continue;
            };
            let versions = versions.get(&read.pair).map_or(&[][..], |versions| versions);
            let until_then = &versions[..versions.partition_point(|(at, _)| *at <= place)];
            let expected = Some(until_then.last().map_or(0, |last| last.1));
            if read.saw != [expected; 2] {
                let kind = if read.saw[0] == read.saw[1] { "wrong content" } else { "half batch" };
                self.violations
                    .push(format!("{kind}: {} saw {:?}, not {expected:?}", read.route, read.saw));
            }
        }
    }

    /// Nothing may be made from an older revision than one that was seen before it began.
    fn real_time(&mut self) {
        let writes = self.record.writes.iter().filter_map(|write| match &write.outcome {
            Outcome::Committed { revision } => Some((&write.span, revision, "write")),
            _ => None,
        });
        let reads = self.record.reads.iter().map(|read| (&read.span, &read.revision, read.route));
        let placed = |(span, revision, what): (_, &String, _)| {
            Some((span, *self.places.get(&**revision)?, what))
        };
        let mut operations: Vec<(&Span, usize, &str)> =
            writes.chain(reads).filter_map(placed).collect();
        operations.sort_by_key(|(span, ..)| span.end);

        let mut newest = vec![0];
        for (index, (_, place, _)) in operations.iter().enumerate() {
            newest.push(newest[index].max(*place));
        }
        for (span, place, what) in &operations {
            let known =
                newest[operations.partition_point(|(earlier, ..)| earlier.end < span.start)];
            if *place < known {
                self.violations
                    .push(format!("stale: {what} at commit {place}, after {known} was seen"));
            }
        }
    }

    fn feeds(&mut self) {
        for (watcher, feed) in self.record.feeds.iter().enumerate() {
            if !feed.iter().eq(self.record.history.iter().map(|(revision, _)| revision)) {
                self.violations.push(format!(
                    "feed: watcher {watcher} did not see each commit once, in order"
                ));
            }
        }
    }

    fn engrams(&mut self) {
        for (number, engram) in self.record.engrams.iter().enumerate() {
            if engram.stored.len() > 1 {
                self.violations.push(format!("duplicate: engram {number}"));
            } else if engram
                .acknowledged
                .as_ref()
                .is_some_and(|(id, _)| !engram.stored.contains(id))
            {
                self.violations.push(format!("lost write: engram {number}"));
            }
        }
        for read in &self.record.engram_reads {
            let engram = &self.record.engrams[read.engram];
            let removed = engram.removed.is_some_and(|at| at < read.span.start);
            let visible = engram.removal_began.is_none_or(|at| read.span.end < at);
            if read.shown && removed {
                self.violations.push(format!("removed engram served: {}", read.engram));
            } else if !read.shown && visible {
                self.violations.push(format!("stale: engram {} was not shown", read.engram));
            }
        }
    }
}

mod tests {
    use super::{
        super::record::{Engram, EngramRead, Read, Write},
        *,
    };

    fn sound() -> Record {
        let targets = [Target::Everything, Target::Pair { pair: 0, replaces: 0 }, Target::Journal];
        let revisions = ["a", "b", "c"].map(String::from);
        let write = |number: usize| Write {
            span: 10 * number as u64..10 * number as u64 + 5,
            target: targets[number],
            outcome: Outcome::Committed { revision: revisions[number].clone() },
        };
        let engram = Engram {
            acknowledged: Some(("id".into(), 1)),
            removal_began: Some(10),
            removed: Some(20),
            stored: vec!["id".into()],
        };
        Record {
            writes: (0..3).map(write).collect(),
            reads: vec![Read {
                span: 16..17,
                route: "get",
                revision: "b".into(),
                pair: 0,
                saw: [Some(1); 2],
            }],
            feeds: vec![revisions.to_vec()],
            engrams: vec![engram],
            engram_reads: vec![EngramRead { span: 2..3, engram: 0, shown: true }],
            failed: 0,
            history: revisions.iter().cloned().zip(0..).collect(),
            journal: vec![2],
        }
    }

    #[test]
    fn each_broken_promise_is_found() {
        assert_eq!(check(&sound()), [""; 0]);
        type Damage = fn(&mut Record);
        let damages: [(&str, Damage); 12] = [
            ("lost write", |it| drop(it.history.pop())),
            ("lost write", |it| it.engrams[0].stored.clear()),
            ("lost line", |it| it.journal.clear()),
            ("duplicate", |it| it.history.push(("d".into(), 2))),
            ("duplicate", |it| it.engrams[0].stored.push("twin".into())),
            ("two winners", |it| it.writes[2].target = it.writes[1].target),
            ("refused but committed", |it| it.writes[1].outcome = Outcome::Refused),
            ("half batch", |it| it.reads[0].saw[1] = Some(0)),
            ("stale", |it| it.reads[0].span = 26..27),
            ("stale", |it| it.engram_reads[0].shown = false),
            ("feed", |it| it.feeds[0].swap(1, 2)),
            ("removed engram served", |it| it.engram_reads[0].span = 21..22),
        ];
        for (kind, damage) in damages {
            let mut record = sound();
            damage(&mut record);
            assert!(check(&record).iter().any(|found| found.starts_with(kind)), "{kind}");
        }
    }
}
