//! The yardstick: tantivy in memory, set up to do the least that gives the same kind of ranking.
//!
//! It has one field, stores nothing, keeps no positions, and drops the same stop words as we do.

use std::time::{Duration, Instant};

use tantivy::{
    Index, IndexWriter, Searcher, Term,
    collector::TopDocs,
    doc,
    query::{BooleanQuery, Query, TermQuery},
    schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
    tokenizer::{Language, LowerCaser, SimpleTokenizer, Stemmer, StopWordFilter, TextAnalyzer},
};

const STOP_WORDS: &str = include_str!("../../../crates/index/src/analysis/stop_words.txt");
/// Enough that no thread has to write a second segment.
const BYTES_PER_THREAD: usize = 1 << 30;

pub(crate) struct Tantivy {
    searcher: Searcher,
    analyzer: TextAnalyzer,
    field: Field,
}

impl Tantivy {
    /// How long tantivy takes to make `texts` searchable, on all cores.
    pub(crate) fn indexing_time(texts: &[String]) -> anyhow::Result<Duration> {
        let threads = std::thread::available_parallelism()?.get().min(8);
        let started = Instant::now();
        let _index = Self::build(texts, threads)?;
        Ok(started.elapsed())
    }

    /// An index of one segment, which is the quickest to search.
    pub(crate) fn of(texts: &[String]) -> anyhow::Result<Self> {
        Self::build(texts, 1)
    }

    fn build(texts: &[String], threads: usize) -> anyhow::Result<Self> {
        let analyzer = TextAnalyzer::builder(SimpleTokenizer::default())
            .filter(LowerCaser)
            .filter(StopWordFilter::remove(STOP_WORDS.split_whitespace().map(str::to_owned)))
            .filter(Stemmer::new(Language::English))
            .build();
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("words")
            .set_index_option(IndexRecordOption::WithFreqs);
        let mut schema = Schema::builder();
        let field =
            schema.add_text_field("text", TextOptions::default().set_indexing_options(indexing));
        let index = Index::create_in_ram(schema.build());
        index.tokenizers().register("words", analyzer.clone());

        let mut writer: IndexWriter =
            index.writer_with_num_threads(threads, threads * BYTES_PER_THREAD)?;
        for text in texts {
            writer.add_document(doc!(field => text.as_str()))?;
        }
        writer.commit()?;
        Ok(Self { searcher: index.reader()?.searcher(), analyzer, field })
    }

    /// How many of the best `k` documents for any word of `query` there are.
    pub(crate) fn rank(&mut self, query: &str, k: usize) -> anyhow::Result<usize> {
        let mut words = Vec::<Box<dyn Query>>::new();
        self.analyzer.token_stream(query).process(&mut |token| {
            let term = Term::from_field_text(self.field, &token.text);
            words.push(Box::new(TermQuery::new(term, IndexRecordOption::WithFreqs)));
        });
        Ok(self
            .searcher
            .search(&BooleanQuery::union(words), &TopDocs::with_limit(k).order_by_score())?
            .len())
    }
}
