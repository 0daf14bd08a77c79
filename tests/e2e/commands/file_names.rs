//! Files as people name and save them.

use std::collections::BTreeSet;

use commonplace_harness::Client;
use reqwest::Url;

use super::{assert_says, folder::Folder, parse, stored, tenant};

async fn rows(tenant: &Client) -> Vec<Vec<String>> {
    let manifest = tenant.cli(&["manifest"]).await.ok();
    manifest.lines().skip(3).map(|row| row.split('\t').map(Into::into).collect()).collect()
}

#[tokio::test]
async fn odd_names_import_have_ids_read_and_export_under_their_names() {
    let names = [
        "wet clay.md",
        "wet_clay.md",
        "wet-clay.md",
        "wet%20clay.md",
        "..md",
        "%.md",
        "[[.md",
        "-.md",
        "#1.md",
        "_index.md",
        "釉薬.md",
        "why?.md",
        "a+b&c.md",
        "%2e%2e/\"quoted\".md",
    ];
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[]));
    let texts = names.map(|name| format!("The text of `{name}`."));
    for (name, text) in names.iter().zip(&texts) {
        folder.write(name, text);
    }
    folder.import(&tenant, &[]).await.ok();

    let mut fetched = BTreeSet::new();
    for row in rows(&tenant).await {
        fetched.insert(tenant.cli(&["get", "--", &row[0]]).await.ok().trim_end().to_owned());
    }
    assert_eq!(fetched, BTreeSet::from(texts.clone()));
    for (name, text) in names.iter().zip(&texts) {
        assert_eq!(&tenant.cli(&["read", &format!("notes/{name}")]).await.ok(), text);
        let mut url = Url::parse(&tenant.url).unwrap();
        url.path_segments_mut().unwrap().extend(["v1", "source", "notes"]).extend(name.split('/'));
        assert_eq!(&tenant.get(url.path()).await.ok().text(), text);
    }
    let exported = Folder::new("out", &[]);
    exported.export(&tenant, &[]).await.ok();
    let expected = folder.files().into_iter().map(|(name, text)| (format!("notes/{name}"), text));
    assert_eq!(exported.files(), expected.collect());
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_decomposed_name_is_linked_to_and_stays_as_written() {
    let tenant = tenant().await;
    let folder = Folder::new("notes", &[("cafe\u{301}.md", "Coffee."), ("a.md", "[[Café]]")]);
    folder.import(&tenant, &[]).await.ok();
    assert_eq!(stored(&tenant).await, ["notes/a.md", "notes/cafe\u{301}.md"]);
    let outline = parse(&tenant.cli(&["outline", "a", "--json"]).await.ok());
    assert_eq!(outline["a"]["links"][0], "caf\u{e9}");
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn either_normal_form_of_a_name_reaches_the_one_document() {
    let (decomposed, composed) = ("Cafe\u{301}.md", "Caf\u{e9}.md");
    let (tenant, folder) = super::folder::imported(&[(decomposed, "One")]).await;
    let only = [format!("notes/{decomposed}")];

    folder.rename(decomposed, composed);
    assert_says(&folder.import(&tenant, &["--prune"]).await.ok(), "Nothing changed");
    folder.write(composed, "Two");
    assert_says(&folder.import(&tenant, &["--prune"]).await.ok(), "1 written, 0 deleted");

    let copy = folder.copy();
    copy.import(&tenant, &[]).await.ok();
    copy.write(composed, "Three");
    copy.write(decomposed, "A twin");
    let error = copy.import(&tenant, &["--prune"]).await.failed();
    assert_says(&error, &format!("cannot import {decomposed}: another file has the same name"));
    assert_eq!(stored(&tenant).await, only);
    assert_eq!(tenant.read(&only[0]).await, "Three");
}

#[tokio::test]
async fn a_note_compiles_to_the_same_row_however_it_was_saved() {
    let note = "---\ntype: Note\ndescription: Café 🏺\n---\n# Kiln\n\nFire slowly.\n";
    let utf16 = || "\u{feff}".encode_utf16().chain(note.encode_utf16());
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("clean.md", note)]));
    folder.write("crlf.md", note.replace('\n', "\r\n"));
    folder.write("bom.md", format!("\u{feff}{note}"));
    folder.write("little.md", utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    folder.write("big.md", utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    folder.write("upper.MD", note);
    folder.write("keys.md", note.replace("type", "Type").replace("description", "DESCRIPTION"));
    folder.import(&tenant, &[]).await.ok();

    let rows = rows(&tenant).await;
    assert_eq!(rows.len(), 7);
    for row in rows {
        assert_eq!(row[1..], ["notes", "note", "-", "-", "Café 🏺", "-"], "{}", row[0]);
    }
    let exported = Folder::new("out", &[]);
    exported.export(&tenant, &[]).await.ok();
    let files = exported.files();
    assert_eq!([&files["notes/little.md"], &files["notes/big.md"]], [note; 2]);
    assert_eq!(files["notes/bom.md"], format!("\u{feff}{note}"));
    assert_says(&folder.import(&tenant, &[]).await.ok(), "Nothing changed");
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_file_that_cannot_be_stored_is_named_and_the_rest_is_committed() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("good.md", "Text\0with NUL")]));
    folder.write("latin.md", b"Menu\ncaf\xe9");
    folder.write("half.md", b"\xff\xfea\0b");
    folder.write("huge.md", vec![b' '; (16 << 20) + 1]);
    folder.write("back\\slash.md", "Text");
    folder.write("escape\u{1b}[2J.md", "Text");
    folder.write(OsStr::from_bytes(b"caf\xe9.md"), "Text");

    let ran = folder.import(&tenant, &[]).await;
    assert_eq!(ran.code, Some(1));
    for line in [
        "latin.md: line 2 is not UTF-8",
        "half.md: it starts as UTF-16, but is damaged",
        "huge.md: it is larger than 16 MiB",
        "back\\slash.md: path must not hold a backslash",
        "escape\\u001b[2J.md: path must not hold a control character",
        "caf\u{fffd}.md: the name is not UTF-8",
    ] {
        assert_says(&ran.stderr, line);
    }
    assert_eq!(stored(&tenant).await, ["notes/good.md"]);
    assert_eq!(tenant.read("notes/good.md").await, "Text\0with NUL");
}
