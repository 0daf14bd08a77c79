//! Whatever someone wrote can be found and read, and what no one wrote stays out of the way.

use commonplace_proto::v1::{Filter, GetConceptsRequest, Slice};

use super::*;

fn get(model: &SearchModel, id: &str, mark_payloads: bool) -> Slice {
    let request = GetConceptsRequest { ids: vec![id.into()], mark_payloads, ..Default::default() };
    read(model, &request).unwrap().slices.remove(0)
}

fn hits(model: &SearchModel, q: &str) -> Vec<String> {
    rows(model, &SearchRequest { expand: Some(false), ..query(q) })
}

#[test]
fn logs_and_indexes_are_searched_and_read_whether_or_not_they_have_a_row() {
    for (address, text, id, rows) in [
        ("b/log.md", "## 2027-01-02\n\nRelined the flue.", "log", 2),
        ("b/log.md", "---\ntype: Log\n---\n## 2027-01-02\n\nRelined the flue.", "b/log.md", 1),
        ("b/index.md", "- Relined the flue.\n- See [the kiln](kiln.md)", "index", 2),
        ("b/index.md", "- [Kiln](kiln.md) - Relined the flue.", "b/index.md", 1),
        ("b/index.md", "Relined the flue.\n\n- [Kiln](kiln.md)", "b/index.md", 1),
    ] {
        let model = model(&[(address, text), ("b/kiln.md", "Hot.")]);
        assert_eq!(hits(&model, "flue"), [format!("{id}@0")], "{text}");
        let passage = passages(&model, "when was the flue relined", 500).remove(0);
        assert!(passage.id == id && passage.text.contains("Relined the flue."), "{text}");
        for name in [id, address, &address[2..address.len() - 3]] {
            assert!(get(&model, name, false).text.contains("Relined the flue."), "{name}");
        }
        assert_eq!(model.catalog.concepts(), rows, "{text}");
    }
}

#[test]
fn a_pure_table_of_contents_is_read_but_not_searched() {
    let contents = "# Kilns\n\n- [Kiln](kiln.md)\n";
    let model = model(&[("b/index.md", contents), ("b/kiln.md", "Hot.")]);
    assert_eq!(hits(&model, "kiln"), ["kiln@-"]);
    assert_eq!(get(&model, "b/index.md", false).text, contents);
}

#[test]
fn frontmatter_is_searched_and_given_where_the_body_does_not_say_it() {
    let model = model(&[
        ("b/service.md", "---\ndescription: The kiln is serviced in March\n---\n"),
        ("b/lee.md", "---\ncity: Valdoria\npets: {cat: Tenmoku}\nage: 40\n---\nLee throws bowls."),
        ("b/wheel.md", "---\ndescription: About the wheel\n---\nThe wheel spins."),
        ("b/Order shelves.md", ""),
    ]);
    let texts = |q| -> Vec<_> { passages(&model, q, 500).into_iter().map(|it| it.text).collect() };
    let passage = passages(&model, "when is the kiln serviced", 500).remove(0);
    assert_eq!(passage.text, "description: The kiln is serviced in March");
    assert_eq!((passage.section.as_str(), passage.start, passage.end), ("frontmatter", 0, 0));
    assert_eq!([hits(&model, "Valdoria"), hits(&model, "tenmoku")], [["lee@-"], ["lee@-"]]);
    assert_eq!(texts("who lives in Valdoria")[0], "city: Valdoria");
    assert_eq!(texts("wheel"), ["The wheel spins."]);
    assert_eq!(texts("shelves"), ["title: Order shelves"]);
}

#[test]
fn a_tag_filter_passes_tags_in_the_text_and_nested_ones() {
    let model = model(&[
        ("b/inline.md", "Order more clay. #supplies"),
        ("b/nested.md", "---\ntags: [supplies/clay]\n---\nOrder it."),
        ("b/other.md", "Order them. #supplies-room `#supplies`"),
    ]);
    let tagged = |tag: &str| {
        let filter = Some(Filter { tags: vec![tag.into()], ..Filter::default() });
        let mut rows = rows(&model, &SearchRequest { filter, ..query("order") });
        rows.sort();
        rows
    };
    assert_eq!(tagged("supplies"), ["inline@0", "nested@0"]);
    assert_eq!(tagged("#Supplies/Clay"), ["nested@0"]);
    assert_eq!(tagged("clay"), [""; 0]);
}

#[test]
fn payloads_are_not_ranked_and_a_model_sees_marks_for_them() {
    let image = format!("data:image/png;base64,{}", "zebra/Quagga1+".repeat(30_000));
    let note = format!("The lid cracked. ![photo]({image}) It is glued now.");
    let drawing = "A plan of the yard.\n\n%%\n```json\n{\"type\": \"rectangle\"}\n```\n%%\n";
    let page = "import Tabs from '@theme/Tabs';\n\nInstall the thermocouple.";
    let model = model(&[("b/lid.md", &note), ("b/yard.md", drawing), ("b/setup.mdx", page)]);
    for q in ["zebra", "png", "rectangle", "tabs", "theme"] {
        assert_eq!(hits(&model, q), [""; 0], "{q}");
    }

    let marked = "The lid cracked. ![photo]([420022 characters of data left out]) It is glued now.";
    let length = note.len() as u32;
    let passage = passages(&model, "is the lid glued", 200).remove(0);
    assert_eq!((passage.text.as_str(), passage.start, passage.end), (marked, 0, length));
    let slice = get(&model, "lid", true);
    assert_eq!((slice.text.as_str(), slice.end, slice.total), (marked, length, length));
    assert_eq!(get(&model, "lid", false).text, note);
    assert_eq!(hits(&model, "glued"), [format!("lid@{}", length - 2000)]);
    assert!(!passages(&model, "yard", 500)[0].text.contains("rectangle"));
    assert!(!passages(&model, "thermocouple", 500)[0].text.contains("Tabs"));
}

#[test]
fn a_passage_is_found_by_another_form_of_its_word() {
    let russian =
        format!("{}\n\nКупить глазурь для печи.", "Это длинная заметка о другом. ".repeat(90));
    let model = model(&[("b/ru.md", &russian), ("b/de.md", "Die Glasuren sind trocken.")]);
    assert_eq!(passages(&model, "печь", 100)[0].text, "Купить глазурь для печи.");
    assert_eq!(hits(&model, "печь"), [format!("ru@{}", russian.chars().count() - 2000)]);
    assert_eq!(passages(&model, "Glasur", 100)[0].text, "Die Glasuren sind trocken.");
}
