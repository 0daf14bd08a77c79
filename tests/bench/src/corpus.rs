//! Makes concepts of about 2 KB, and queries, from paragraphs of prose.

use std::{fs, path::Path, process::Command, time::Duration};

use anyhow::ensure;
use commonplace_harness::{Client, Cluster, Scratch};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

const CONCEPT_BYTES: usize = 2000;
const SECTIONS: [&str; 4] = ["Overview", "Details", "Usage", "Notes"];
const BUNDLES: usize = 8;

/// Paragraphs, each on one line.
pub(crate) struct Prose(Vec<String>);

impl Prose {
    /// The paragraphs of the Markdown files in `folder`, but for lists, tables and code.
    pub(crate) fn read(folder: &Path) -> anyhow::Result<Self> {
        let mut paragraphs = Vec::new();
        for entry in ignore::WalkBuilder::new(folder).sort_by_file_name(Ord::cmp).build() {
            let path = entry?.into_path();
            if path.extension().is_none_or(|extension| extension != "md") {
                continue;
            }
            for block in fs::read_to_string(path)?.split("\n\n") {
                let is_prose = block.starts_with(char::is_uppercase) && !block.contains("```");
                if is_prose && (80..800).contains(&block.len()) {
                    paragraphs.push(block.split_whitespace().collect::<Vec<_>>().join(" "));
                }
            }
        }
        ensure!(paragraphs.len() >= 100, "{} holds too little prose", folder.display());
        Ok(Self(paragraphs))
    }

    /// Made-up words, about as unevenly frequent as real ones.
    pub(crate) fn generated() -> Self {
        let mut rng = StdRng::seed_from_u64(1);
        let mut word = || {
            let mut rank = 40_000_f64.powf(rng.random()) as usize + 80;
            let mut word = String::new();
            while rank > 0 {
                word.push(b"bdfgklmnprstvwxz"[rank % 16].into());
                word.push(b"aeiou"[rank / 16 % 5].into());
                rank /= 80;
            }
            word
        };
        let paragraph = |_| (0..40).map(|_| word()).collect::<Vec<_>>().join(" ") + ".";
        Self((0..20_000).map(paragraph).collect())
    }

    pub(crate) fn paragraph(&self, rng: &mut StdRng) -> &str {
        &self.0[rng.random_range(0..self.0.len())]
    }

    /// Up to `count` words of one paragraph, each of four letters or more.
    fn words(&self, rng: &mut StdRng, count: usize) -> String {
        loop {
            let words = self.paragraph(rng).split(|c: char| !c.is_alphabetic());
            let words: Vec<_> = words.filter(|word| word.len() >= 4).collect();
            if !words.is_empty() {
                return words.sample(rng, count).copied().collect::<Vec<_>>().join(" ");
            }
        }
    }

    /// Queries of two to four words.
    pub(crate) fn queries(&self, count: usize) -> Vec<String> {
        let mut rng = StdRng::seed_from_u64(2);
        (0..count).map(|number| self.words(&mut rng, 2 + number % 3)).collect()
    }

    /// The text of concept `number`, which differs for each `edition`. It links to two before it.
    pub(crate) fn concept(&self, number: usize, edition: usize) -> String {
        let mut rng = StdRng::seed_from_u64((edition as u64) << 32 | number as u64);
        let (title, description) = (self.words(&mut rng, 4), self.words(&mut rng, 10));
        let mut text =
            format!("---\ntype: Note\ntitle: {title}\ndescription: {description}\n---\n");
        let start = text.len();
        for (index, section) in SECTIONS.iter().enumerate() {
            text += &format!("\n## {section}\n");
            let end = start + (CONCEPT_BYTES - 350) * (index + 1) / SECTIONS.len();
            while text.ends_with(&format!("{section}\n")) || text.len() < end {
                text += &format!("\n{}\n", self.paragraph(&mut rng));
            }
        }
        let [a, b] = [(); 2].map(|()| address(rng.random_range(0..=number)));
        text + &format!("\nSee [one](../../{a}) and [another](../../{b}).\n")
    }

    /// The texts of the first `count` concepts.
    pub(crate) fn concepts(&self, count: usize) -> Vec<String> {
        (0..count).map(|number| self.concept(number, 0)).collect()
    }

    /// A folder of bundles that holds `concepts`.
    pub(crate) fn folder(&self, concepts: usize) -> anyhow::Result<Folder> {
        let mut folder = Folder { dir: Scratch::default(), bytes: 0 };
        for number in 0..concepts {
            let (path, text) = (folder.dir.path().join(address(number)), self.concept(number, 0));
            path.parent().map(fs::create_dir_all).transpose()?;
            folder.bytes += text.len();
            fs::write(path, text)?;
        }
        // Or the system would write them out during a measurement.
        ensure!(Command::new("sync").status()?.success(), "sync failed");
        Ok(folder)
    }
}

/// The id of concept `number`.
pub(crate) fn id(number: usize) -> String {
    format!("note-{number}")
}

/// Its `bundle/path`.
pub(crate) fn address(number: usize) -> String {
    format!("bundle-{}/part-{}/{}.md", number % BUNDLES, number / 2000, id(number))
}

/// Concepts on disk, until dropped.
pub(crate) struct Folder {
    pub(crate) dir: Scratch,
    pub(crate) bytes: usize,
}

/// A new tenant that holds `folder`, once search answers for it.
pub(crate) async fn imported(cluster: &Cluster, folder: &Path) -> Client {
    let tenant = cluster.tenant().await;
    import(&tenant, folder).await;
    tenant
}

/// Imports `folder`, and waits until search answers for it.
pub(crate) async fn import(tenant: &Client, folder: &Path) {
    tenant.cli(&["import"]).arg(folder).await.ok();
    tenant.post("/v1/search", serde_json::json!({"q": "first"})).await.ok();
}

/// Waits until all of a tenant's passages are embedded, however long that takes.
pub(crate) async fn embedded(tenant: &Client) {
    while pending_passages(tenant).await != Some(0) {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// `None` if the answer was by words.
pub(crate) async fn pending_passages(tenant: &Client) -> Option<usize> {
    let answer = tenant.hybrid_search("first").await.ok();
    answer.headers.get("x-pending-passages")?.to_str().ok()?.parse().ok()
}

/// The cells of each row of a manifest or a search.
pub(crate) fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table
        .lines()
        .skip_while(|line| line.starts_with('#'))
        .skip(1)
        .map(|row| row.split('\t').collect())
}
