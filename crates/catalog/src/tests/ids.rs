use commonplace_types::{Address, DocumentHash, encode_etag};

use super::{address, catalog, put, remove};

/// Builds a catalog of these files, and checks each one's id and that it leads back to it.
fn assert_ids(files: &[(&str, &str)]) {
    let catalog = catalog(&files.iter().map(|&(at, _)| (at, "")).collect::<Vec<_>>());
    for &(at, id) in files {
        assert_eq!(catalog.id(&address(at)), Some(id));
        for name in [id, at] {
            assert_eq!(catalog.find(name).unwrap().address().as_str(), at);
        }
    }
}

#[test]
fn an_id_is_the_shortest_of_name_parent_and_path_that_is_unique() {
    assert_ids(&[
        ("b/deep/down/one.md", "one"),
        ("b/two.md", "two"),
        ("b/x/y/two.md", "y/two"),
        ("b/p/z/two.md", "p/z/two"),
        ("b/q/z/two.md", "q/z/two"),
        ("b/Two.MD", "Two"),
    ]);
}

#[test]
fn an_id_that_bundles_share_gets_the_bundle_in_front() {
    assert_ids(&[
        ("a/x/kiln.md", "a/kiln"),
        ("my b/kiln.md", "my%20b/kiln"),
        ("a/wheel.md", "wheel"),
    ]);
}

#[test]
fn ids_that_still_collide_are_whole_addresses() {
    assert_ids(&[("b/café.md", "b/café.md"), ("b/cafe\u{301}.md", "b/cafe\u{301}.md")]);
    assert_ids(&[("b/a b.md", "b/a%20b.md"), ("b/a b.MD", "b/a%20b.MD"), ("b/.md", "b/.md")]);
    assert_ids(&[
        ("a/k.md", "a/k.md"),
        ("b/k.md", "b/k"),
        ("c/a/k.md", "c/a/k.md"),
        ("c/z/k.md", "z/k"),
    ]);
    assert_ids(&[("a/k.md", "k"), ("a/k.md.md", "a/k.md.md"), ("b/k.md.md", "b/k.md.md")]);
}

#[test]
fn odd_names_each_get_an_id_of_their_own() {
    assert_ids(&[
        ("b/wet clay.md", "wet%20clay"),
        ("b/wet_clay.md", "wet_clay"),
        ("b/wet-clay.md", "wet-clay"),
        ("b/wet%20clay.md", "wet%2520clay"),
        ("b/wet\u{2028}clay.md", "wet%E2%80%A8clay"),
        ("b/..md", "."),
        ("b/%.md", "%25"),
        ("b/[[.md", "[["),
        ("b/-.md", "%2D"),
        ("b/#1.md", "%231"),
        ("b/c#.md", "c#"),
        ("b/_index.md", "_index"),
        ("b/釉薬.md", "釉薬"),
        ("b/cafe\u{301}.md", "café"),
    ]);
}

#[test]
fn an_id_is_also_found_without_its_encoding() {
    let catalog = catalog(&[("b/wet clay.md", ""), ("b/#1.md", ""), ("b/café.md", "")]);
    for (name, id) in [("wet clay", "wet%20clay"), ("#1", "%231"), ("cafe\u{301}", "café")] {
        assert_eq!(catalog.find(name).unwrap().id(), id);
    }
    assert!(["", "wet", "c/wet clay", "c/#1.md"].iter().all(|name| catalog.find(name).is_none()));
}

#[test]
fn a_namesake_that_comes_or_goes_renames_a_concept() {
    let mut catalog = catalog(&[("b/x/kiln.md", "")]);
    let slot = catalog.slot(&address("b/x/kiln.md")).unwrap();
    assert!(catalog.apply_reporting(vec![put("b/y/kiln.md", "")]).renamed.contains(&slot));
    assert_eq!(catalog.concept(slot).unwrap().id(), "x/kiln");
    assert_eq!(catalog.apply_reporting(vec![remove("b/y/kiln.md")]).renamed, [slot]);
    assert_eq!(catalog.concept(slot).unwrap().id(), "kiln");
}

#[test]
fn a_navigation_file_goes_by_its_address_and_takes_no_id_away() {
    let catalog = catalog(&[("b/index.md", "- [a](x/index.md)"), ("b/x/index.md", "A page.")]);
    assert_eq!(catalog.id(&address("b/index.md")), None);
    assert_eq!(catalog.id(&address("b/x/index.md")), Some("index"));
    assert_eq!(catalog.find("b/index.md").unwrap().id(), "b/index.md");
    assert_eq!((catalog.len(), catalog.concepts()), (2, 1));
}

#[test]
fn a_bundle_parameter_is_taken_as_given_before_it_is_decoded() {
    let catalog = catalog(&[("a b/x.md", ""), ("a%20b/x.md", ""), ("é \"/x.md", "")]);
    assert_eq!(catalog.find_bundle("a%20b"), Some("a%20b"));
    assert_eq!(encode_etag("é \""), "%C3%A9%20%22");
    assert_eq!(catalog.find_bundle("%C3%A9%20%22"), Some("é \""));
    assert_eq!(catalog.find_bundle("c"), None);
}

#[test]
fn a_bad_address_is_refused_by_the_name_of_its_field() {
    for bundle in ["", ".", "..", "a/b", "a\\b", "a\tb", "a\u{85}", &"x".repeat(256)] {
        assert!(Address::new(bundle, "a.md").unwrap_err().to_string().starts_with("bundle "));
    }
    let long = format!("{}.md", "x".repeat(1022));
    for path in
        ["", "a", "é", "a.txt", "/a.md", "a//b.md", "./a.md", "../a.md", "a\\b.md", "a\0.md", &long]
    {
        assert!(Address::new("b", path).unwrap_err().to_string().starts_with("path "), "{path}");
    }
    let longest = Address::new(&"x".repeat(255), &long[1..]).unwrap();
    assert_eq!((longest.bundle().len(), longest.path().len()), (255, 1024));
}

#[test]
fn addresses_sort_by_bundle_before_path() {
    assert!(["a/z.md", "a-b/a.md", "a-b/b.md", "b/a.md"].map(address).is_sorted());
}

#[test]
fn a_document_hash_is_sha_256_in_hex() {
    let hex = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(DocumentHash::of(b"abc").to_string(), hex);
    assert_eq!(hex.parse(), Ok(DocumentHash::of(b"abc")));
    assert!(hex[1..].parse::<DocumentHash>().is_err());
}

#[test]
fn a_path_without_extension_is_an_id_of_last_resort() {
    let pages = [
        "b/tables/orders.md",
        "b/raw/pay.mdx",
        "c/raw/pay.md",
        "c/x/tables/orders.md",
        "c/y.md",
        "d/c/y.md",
    ];
    let catalog = catalog(&pages.map(|page| (page, "")));
    let found = |name| catalog.find(name).map(|found| found.address().as_str());
    assert_eq!(found("tables/orders"), Some("b/tables/orders.md"));
    assert_eq!(found("b/raw/pay"), Some("b/raw/pay.mdx"));
    assert_eq!(found("x/tables/orders"), Some("c/x/tables/orders.md"));
    assert_eq!(found("c/y"), Some("c/y.md"));
    assert_eq!([found("raw/pay"), found("Tables/Orders")], [None; 2]);
}

#[test]
fn every_markdown_extension_is_left_out_of_an_id() {
    let pages = ["b/setup.mdx", "b/old.markdown", "b/rule.MDC"];
    let catalog = catalog(&pages.map(|page| (page, "")));
    assert_eq!(pages.map(|page| catalog.id(&address(page)).unwrap()), ["setup", "old", "rule"]);
}

#[test]
fn an_address_has_each_spelling_once_starting_with_its_own() {
    let mixed = address("\u{e9}/x/e\u{301}.md");
    let spellings: Vec<_> = mixed.spellings().map(|it| it.to_string()).collect();
    let others = ["\u{e9}/x/\u{e9}.md", "e\u{301}/x/\u{e9}.md", "e\u{301}/x/e\u{301}.md"];
    assert_eq!(
        (spellings[0].as_str(), &spellings[1..]),
        (mixed.as_str(), &others.map(String::from)[..])
    );
    let deep = address(&format!("{}a.md", "\u{e9}/".repeat(40)));
    assert_eq!(deep.spellings().count(), 16);
    assert_eq!(
        deep.spellings().last().unwrap().as_str(),
        format!("{}a.md", "e\u{301}/".repeat(40))
    );
}
