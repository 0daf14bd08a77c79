mod blocks;
mod edits;
mod fields;
mod frontmatter;
mod links;
mod payloads;
mod sections;
mod slices;

use rand::{RngExt, rngs::StdRng};

use crate::Compiled;

fn compile(source: &str) -> Compiled {
    Compiled::new("note.md", source)
}

fn body(source: &str) -> &str {
    &source[compile(source).body_start()..]
}

/// Up to `pieces` scraps of Markdown, in an order that often makes no sense.
fn scraps(random: &mut StdRng, pieces: usize) -> String {
    const SCRAPS: [&str; 28] = [
        "# A\n",
        "## B\n",
        "### C {#d}\n",
        "# A",
        "E\n---\n",
        "===\n",
        "---\n",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        "text ",
        "Kiln ",
        "釉薬",
        "🏺",
        "İ",
        "- ",
        "> ",
        "    ",
        "```\n",
        "<div>\n",
        "<!--",
        "-->",
        "|a|b|\n|-|-|\n",
        "[[Kiln]]",
        "[b](c.md)",
        "[r]: s.md\n",
        "type: x\n",
    ];
    (0..random.random_range(0..=pieces))
        .map(|_| SCRAPS[random.random_range(0..SCRAPS.len())])
        .collect()
}
