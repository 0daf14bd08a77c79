use super::{address, catalog, put, remove, targets};
use crate::{Catalog, Level};

/// Where `link`, written in `b/guides/a.md`, leads among these empty pages.
fn target(link: &str, pages: &[&str]) -> Option<String> {
    let mut files: Vec<_> = pages.iter().map(|&page| (page, "")).collect();
    files.push(("b/guides/a.md", link));
    targets(&catalog(&files), &address("b/guides/a.md"))[0].as_ref().map(ToString::to_string)
}

/// Each page wins over all that follow it.
fn assert_preference(link: &str, pages: &[&str]) {
    for first in 0..pages.len() {
        assert_eq!(target(link, &pages[first..]).as_deref(), Some(pages[first]), "{link}");
    }
}

fn listed(catalog: &Catalog, first: &[&str], limit: usize) -> Vec<String> {
    let first: Vec<_> = first.iter().map(|at| address(at)).collect();
    let diagnostics = catalog.diagnostics(&first, limit).into_iter();
    diagnostics
        .map(|d| format!("{} {}/{}:{} {}", d.level.as_str(), d.bundle, d.path, d.line, d.message))
        .collect()
}

#[test]
fn a_path_starts_at_the_folder_or_the_bundle_and_may_climb_to_a_sibling() {
    for (link, page) in [
        ("[b](/tools/b.md)", "b/tools/b.md"),
        ("[c](../wet%20clay.md#top)", "b/wet clay.md"),
        ("[d](./x/../d.md?raw)", "b/guides/d.md"),
        ("[e](../../other/e)", "other/e.md"),
        ("[f](/)", "b/README.md"),
        ("[g](100%.md)", "b/guides/100%.md"),
        ("[[../h]]", "b/h.md"),
    ] {
        assert_preference(link, &[page]);
    }
    assert_eq!(target("[x](../../../../b/x.md)", &["b/x.md"]), None);
}

#[test]
fn a_path_prefers_file_to_folder_exact_to_loose_and_all_to_a_site_generators_reading() {
    let pages =
        ["k.md", "k/index.md", "k/_index.md", "k/README.md", "K.md", "k/readme.md", "a/k.md"];
    let pages = pages.map(|page| format!("b/guides/{page}"));
    assert_preference("[k](k)", &pages.each_ref().map(String::as_str));
    assert_preference("[k](../k/)", &["b/k.md", "b/guides/k.md"]);
    assert_preference("[k](k.MD)", &["b/guides/k.MD", "b/guides/k.md"]);
}

#[test]
fn a_wikilink_prefers_its_bundle_then_an_exact_match_then_the_nearest() {
    let own = [
        "b/Kiln.md",
        "b/guides/Kiln.md",
        "b/z/Kiln.md",
        "b/a/a/Kiln.md",
        "b/kiln.md",
        "b/z/KILN.md",
    ];
    assert_preference("[[Kiln]]", &[&own[..], &["z/Kiln.md", "a/kiln.md"]].concat());
    assert_preference("[[x/Kiln.md]]", &["b/y/x/Kiln.md", "x/Kiln.md", "a/x/Kiln.md"]);
    assert_eq!(target("[[x/Kiln]]", &["b/box/Kiln.md", "b/Kiln.md"]), None);
}

#[test]
fn a_wikilink_takes_a_name_as_it_is_before_decoding_it() {
    assert_preference("[[Café]]", &["b/x/Café.md", "b/cafe\u{301}.md"]);
    assert_preference("[[wet%20clay]]", &["b/wet%20clay.md", "b/wet clay.md"]);
    assert_preference("[[Why?]]", &["b/Why?.md"]);
    assert_preference("[[Node.js]]", &["b/Node.js.md"]);
}

#[test]
fn links_to_urls_attachments_and_navigation_files_give_no_warning_and_no_link() {
    let links =
        "---\ntype: x\n---\n[a](https://x.org) ![b](b.png) [[c.pdf]] [d](../index.md) [[log]]";
    let catalog = catalog(&[
        ("b/x/a.md", links),
        ("b/x/index.md", "---\ntype: x\n---"),
        ("b/index.md", "- [a](x/a.md)"),
        ("b/log.md", "---\ntype: Log\n---"),
    ]);
    assert_eq!(catalog.diagnostic_count(), 0);
    let concept = catalog.find("a").unwrap();
    assert!(concept.links().is_empty() && concept.backlinks().is_empty());
}

#[test]
fn a_link_dangles_while_its_target_is_away() {
    let mut catalog = catalog(&[("b/a.md", "---\ntype: x\n---\n\n[k](kiln.md#top)")]);
    let warning = ["warn b/a.md:5 unresolved link \"kiln.md\""];
    assert_eq!(listed(&catalog, &[], 9), warning);
    catalog.apply(vec![put("b/kiln.md", "---\ntype: x\n---")]);
    assert_eq!(catalog.diagnostic_count(), 0);
    assert_eq!(catalog.find("kiln").unwrap().backlinks()[0].id(), "a");
    catalog.apply(vec![remove("b/kiln.md")]);
    assert_eq!(listed(&catalog, &[], 9), warning);
    assert!(catalog.find("kiln").is_none() && catalog.find("a").unwrap().links().is_empty());
}

#[test]
fn diagnostics_list_the_batch_first_and_warnings_before_the_rest() {
    let catalog = catalog(&[("b/a.md", ""), ("b/m.md", "[[x]]"), ("b/z.md", "[[y]]")]);
    let expected = [
        "warn b/z.md:1 unresolved link \"y\"",
        "info b/z.md:1 missing type",
        "warn b/m.md:1 unresolved link \"x\"",
        "info b/a.md:1 missing type",
    ];
    assert_eq!(listed(&catalog, &["b/z.md", "b/gone.md", "b/z.md"], 4), expected);
    assert_eq!(catalog.diagnostic_count(), 5);
    assert!(catalog.diagnostics(&[], usize::MAX).is_sorted_by_key(|found| found.level));
}

#[test]
fn a_stray_line_of_frontmatter_gives_one_warning_with_file_and_line() {
    let catalog = catalog(&[("b/bad.md", "---\nstray\ntype: x\n---\nFire slowly.")]);
    let [warning] = &catalog.diagnostics(&[], 9)[..] else { panic!("not one diagnostic") };
    assert_eq!((warning.level, warning.path.as_str(), warning.line), (Level::Warn, "bad.md", 2));
    assert_eq!(catalog.concepts(), 1);
}

#[test]
fn a_link_reaches_any_kind_of_markdown_file() {
    assert_preference(
        "[s](setup)",
        &["b/guides/setup.md", "b/guides/setup.mdx", "b/guides/setup/index.mdx"],
    );
    for link in ["[s](old.markdown)", "[[old]]", "[[old.markdown]]"] {
        assert_eq!(target(link, &["b/guides/old.markdown"]).unwrap(), "b/guides/old.markdown");
    }
}

#[test]
fn a_wikilink_falls_back_on_a_folder_and_then_an_alias() {
    let pages = [
        "c/Glazes.md",
        "b/x/Glazes/index.md",
        "b/y/Glazes/README.md",
        "b/alias.md",
        "c/Glazes/_index.md",
        "Glazes/index.md",
        "c/alias.md",
    ];
    let text = |page: &str| if page.contains("alias") { "---\naliases: [glazes]\n---" } else { "" };
    let mut catalog = catalog(&pages.map(|page| (page, text(page))));
    catalog.apply(vec![put("b/a.md", "[[Glazes]]")]);
    for page in pages {
        assert_eq!(targets(&catalog, &address("b/a.md")), [Some(address(page))]);
        // Taking an alias away leaves its document.
        catalog.apply(vec![if page.contains("alias") { put(page, "") } else { remove(page) }]);
    }
    assert_eq!(targets(&catalog, &address("b/a.md")), [None]);
}

#[test]
fn a_resource_starts_at_the_folder_or_else_the_bundle() {
    let link = "---\nexecutor:\n  resource: skills/run.md\n---";
    assert_preference(link, &["b/guides/skills/run.md", "b/skills/run.md"]);
    assert_eq!(
        target("---\nsources:\n- resource: /tables/orders\n---", &["b/tables/orders.md"]).unwrap(),
        "b/tables/orders.md"
    );
}
