use super::compile;
use crate::{LinkKind, rewrite_links};

fn targets(source: &str) -> Vec<String> {
    compile(source).links().map(|link| link.decoded().into_owned()).collect()
}

#[test]
fn every_kind_of_link_is_found_once_with_its_line() {
    let source = "---\né: \"é [[Up|x]]\"\nall:\n  - [[Bare]]\n---\n[a](a.md#x) [again](a.md?y)\n\n\
                  [b][r] [[ Wiki #h|label]]\n\n|h|\n|-|\n|[[Cell\\|x]] ![[Embed]]|\n\n[r]: <b c.md> 'T'";
    let compiled = compile(source);
    let found: Vec<_> = compiled.links().map(|link| (link.kind, link.target, link.line)).collect();
    let (path, wiki) = (LinkKind::Path, LinkKind::Wiki);
    let expected = [
        (wiki, "Up", 2),
        (wiki, "Bare", 4),
        (path, "a.md", 6),
        (path, "b c.md", 8),
        (wiki, "Wiki", 8),
        (wiki, "Cell", 12),
        (wiki, "Embed", 12),
    ];
    assert_eq!(found, expected);
}

#[test]
fn any_line_break_counts_as_one_line() {
    for line_break in ["\n", "\r\n", "\r"] {
        let source = "---\na: b\n---\n\n[[Kiln]]".replace('\n', line_break);
        assert_eq!(compile(&source).link(0).line, 5);
    }
}

#[test]
fn code_urls_images_and_fragments_are_not_links() {
    assert_eq!(targets("Type `[[Kiln]]` to link, as in [[Wheel]]."), ["Wheel"]);
    for source in [
        "```\n[a](a.md) [[a]]\n```",
        "    [a](a.md)",
        "[a](https://x.org/a.md) [b](mailto:b@x.org) [c](//x.org/c) <https://x.org> <d@x.org>",
        "![a](a.md) [b](#top) [[#top]] [c]() [[]] \\[\\[d]]",
        "[[1]](https://x.org) [^note]\n\n[^note]: text\n\n[unused]: a.md",
        "---\n# [[comment]]\nmatrix: [[1, 2], [3, 4]]\n'[[key]]': x\n---",
    ] {
        assert_eq!(targets(source), [""; 0], "{source}");
    }
}

#[test]
fn attachments_and_template_targets_expect_no_document() {
    let compiled = compile(
        "[[a.pdf]] [b](b.tar.gz) [c](<{{ url }}>) [[v1.2]] [[Mr. Lee]] [d](d.MD) [e](e.js/)",
    );
    let expected = [false, false, false, true, true, true, true];
    assert_eq!(compiled.links().map(|link| link.expects_document()).collect::<Vec<_>>(), expected);
}

#[test]
fn rewriting_changes_the_target_and_no_other_byte() {
    for template in [
        "[[@#Cones|heat]] and [[ @ ]] and ![[@]] but `[[old]]`",
        "|a|\n|-|\n|[[@#Cones\\|heat]]|",
        "[old](@#old \"old\") [`](old)`](<@?q>) [](@) [![i](old)](  @ )",
        "> [a\n> b](\n> @)\r\n",
        "[a][r] [r] [r][]\n\n[r]:\n  @#x 'old'\n[unused]: old",
        "[a\\]b]\n\n[a\\]b]: <@>",
        "\u{feff}---\r\né: '[[@]]' # [[old]]\r\nb: [[@]]\r\nc: |\r\n  é\r\n  [[@|x]]\r\n---\r\nold",
    ] {
        let rewritten =
            rewrite_links(&template.replace('@', "old"), |_, t| (t == "old").then_some("new"));
        assert_eq!(rewritten, template.replace('@', "new"));
    }
    let source = r"[a](a\(1.md#x) [b](b(1).md) [c](c&#32;d.md#y)";
    assert_eq!(rewrite_links(source, |_, _| Some("n")), "[a](n#x) [b](n) [c](n#y)");
}

#[test]
fn any_file_name_can_be_written_into_any_link() {
    let names =
        ["wet clay", "a#b?c", "[x]|y", "50%25", "it's \"hot\"", "a: b, (c", " `&amp;<i> ", "*釉薬"];
    for source in [
        "[a](old)",
        "[a](<old>)",
        "[a]\n\n[a]: old",
        "[[old]] `",
        "|a|\n|-|\n|[[old\\|x]]|",
        "---\na: '[[old]]'\n---",
        "---\na: \"[[old]]\"\n---",
        "---\na: [[old]]\n---",
        "---\na: see [[old]]\n---",
        "---\na: see: [[old]]\n---",
        "+++\na = '[[old]]'\n+++",
        "+++\na = [\"[[old]]\"]\n+++",
    ] {
        for name in names {
            let target = compile(source).link(0).kind.encode(name);
            let rewritten = rewrite_links(source, |_, _| Some(&target));
            assert_eq!(targets(&rewritten), [name], "{rewritten}");
        }
    }
}

#[test]
fn a_resource_that_is_a_path_is_a_link_and_can_be_rewritten() {
    let template = "---\nresource: https://example.org/a.md\nexecutor:\n  resource: @\nsources:\n  \
                    - {resource: '@#top'}\n  - resource: all queries of the team\n  - resource: run.py\n---\n";
    let source = template.replace('@', "skills/run.md");
    let compiled = compile(&source);
    let found: Vec<_> =
        compiled.links().map(|it| (it.kind, it.target, it.expects_document())).collect();
    assert_eq!(
        found,
        [(LinkKind::Resource, "skills/run.md", true), (LinkKind::Resource, "run.py", false)]
    );

    let name = "[a]: b, 'c' #d.md";
    let target = LinkKind::Resource.encode(name);
    let rewritten = rewrite_links(&source, |_, old| (old == "skills/run.md").then_some(&*target));
    assert_eq!(targets(&rewritten), [name, "run.py"]);
}
