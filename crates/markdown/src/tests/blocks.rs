use rand::{SeedableRng, rngs::StdRng};

use super::scraps;
use crate::{
    BlockKind::{Code, Heading, Item, Paragraph, TableHead, TableRow},
    blocks,
};

#[test]
fn blocks_end_between_paragraphs_items_and_rows_but_never_in_code() {
    let expected = [
        (Heading, "\n# Top\n"),
        (Paragraph, "One\ntwo\n\n"),
        (Code, "```\na\n\nb\n```\n"),
        (Item, "- a\n"),
        (Item, "\t- b\n"),
        (Item, "- c\n\n"),
        (TableHead, "|a|\n|-|\n"),
        (TableRow, "|1|\n\n"),
        (Paragraph, "> quoted"),
    ];
    let text: String = expected.iter().map(|(_, text)| *text).collect();
    let found: Vec<_> = blocks(&text).into_iter().map(|b| (b.kind, &text[b.bytes])).collect();
    assert_eq!(found, expected);
}

#[test]
fn blocks_are_never_empty_and_join_to_the_text() {
    let mut random = StdRng::seed_from_u64(2);
    for _ in 0..2000 {
        let text = scraps(&mut random, 30);
        let pieces: Vec<_> = blocks(&text).into_iter().map(|block| &text[block.bytes]).collect();
        assert!(!pieces.contains(&""), "{text:?}");
        assert_eq!(pieces.concat(), text);
    }
}
