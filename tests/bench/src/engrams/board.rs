//! A board of any size, with words of each kind planted in it.

use std::{fmt::Write, ops::Range, time::Duration};

use commonplace_engram::Words;
use rand::{SeedableRng, rngs::StdRng};
use sqlx::{PgPool, postgres::PgPoolCopyExt};
use ulid::Ulid;

use crate::corpus::Prose;

const CONTENT_BYTES: usize = 400;
/// One full segment, so that the service indexes each engram once while the next are copied.
const COPIED_AT_ONCE: usize = 1 << 15;
/// The most that the service leaves unindexed.
const LONGEST_TAIL: usize = 511;
/// The start of 2020. Engram `n` is `n` milliseconds younger.
const FIRST_MILLIS: u64 = 1_577_836_800_000;

/// Each kind of search, and its queries.
pub(super) fn searches() -> [(&'static str, Vec<String>); 5] {
    let numbered = |word, count| (0..count).map(|n| format!("{word}{n}")).collect();
    [
        ("a common word", vec!["plantedleft".into(), "plantedright".into()]),
        ("a rare word", numbered("plantedrare", 100)),
        ("an absent word", numbered("plantedabsent", 100)),
        ("a word only in old engrams", numbered("plantedold", 10)),
        ("two common words that seldom meet", vec!["plantedleft plantedright".into()]),
    ]
}

/// Each common word is in a third of all engrams, and they meet in one of 200,000. Each rare word
/// is in one of 100,000. Each old word is in a tenth of the first 10,000.
pub(super) fn content(prose: &Prose, n: usize) -> String {
    let mut text = format!("note{n} ");
    text += match n % 3 {
        _ if n % 200_000 == 999 => "plantedleft plantedright ",
        0 => "plantedleft ",
        1 => "plantedright ",
        _ => "",
    };
    if n.is_multiple_of(1000) {
        text += &format!("plantedrare{} ", n / 1000 % 100);
    }
    if n < 10_000 {
        text += &format!("plantedold{} ", n % 10);
    }
    let mut rng = StdRng::seed_from_u64(n as u64);
    while text.len() < CONTENT_BYTES {
        text += prose.paragraph(&mut rng);
        text.push(' ');
    }
    text.truncate(text.floor_char_boundary(CONTENT_BYTES));
    text
}

pub(super) fn id(n: usize) -> Ulid {
    Ulid::from_parts(FIRST_MILLIS + n as u64, n as u128)
}

/// Fills an empty board, and waits for the service to index it. The tail is left at its longest.
pub(super) async fn seed(sql: &PgPool, prose: &Prose, count: usize) -> anyhow::Result<()> {
    let indexed = count.saturating_sub(LONGEST_TAIL);
    // A remainder too short to be indexed joins the copy before it.
    let mut start = 0;
    while start < indexed {
        let rest = indexed - start;
        let end =
            if rest <= COPIED_AT_ONCE + LONGEST_TAIL { indexed } else { start + COPIED_AT_ONCE };
        copy(sql, prose, start..end).await?;
        start = end;
    }
    while unindexed(sql).await? > LONGEST_TAIL as i64 {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    copy(sql, prose, indexed..count).await
}

/// How many engrams a search has to scan.
pub(super) async fn unindexed(sql: &PgPool) -> anyhow::Result<i64> {
    let query = "SELECT coalesce((SELECT max(seq) + 1 FROM engrams), 0)
        - coalesce((SELECT max(stop) FROM engram_segments), 0)";
    Ok(sqlx::query_scalar(query).fetch_one(sql).await?)
}

async fn copy(sql: &PgPool, prose: &Prose, mut numbers: Range<usize>) -> anyhow::Result<()> {
    let mut copy =
        sql.copy_in_raw("COPY engrams (seq, created, id, content, words) FROM STDIN").await?;
    while !numbers.is_empty() {
        let mut rows = String::new();
        for n in numbers.by_ref().take(256) {
            let (id, text) = (id(n), content(prose, n));
            let created = jiff::Timestamp::from_millisecond(id.timestamp_ms() as i64)?;
            let (id, words, text) = (u128::from(id), Words::of(&text), text.replace('\\', r"\\"));
            writeln!(rows, "{n}\t{created}\t\\\\x{id:032x}\t{text}\t{}", words.tsvector())?;
        }
        copy.send(rows.as_bytes()).await?;
    }
    copy.finish().await?;
    Ok(())
}
