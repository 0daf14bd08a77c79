use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{compile, scraps};
use crate::SliceRequest;

fn base64(length: usize) -> String {
    "iVBORw0KGgo+AAN/SUhEUg".chars().cycle().take(length).collect()
}

fn elided(source: &str) -> String {
    compile(source).elided(source.into()).text().to_owned()
}

#[test]
fn data_for_programs_gives_way_to_a_mark() {
    let image = format!("data:image/png;base64,{}", base64(400_000));
    let wrapped = format!("{}\n", base64(76)).repeat(20) + "Zg==";
    let json = "```json\n{\"type\": \"excalidraw\"}\n```";
    let svg = format!("<svg width=\"9\">{}</svg>", "<path d=\"M0 0\"/>".repeat(80));
    let (indented, escaped) = (wrapped.replace('\n', "\n  "), base64(2000).replace('/', "\\/"));
    let broken_svg = svg.replacen(' ', "\n  ", 1);
    for (around, payload) in [
        ("图片@。然后修理了窑炉", image.as_str()),
        ("|@|jackal|", &image),
        ("```yaml\ncert: |\n  @\n```", &indented),
        ("```json\n{\"a\": \"@\"}\n```", &escaped),
        ("100%% sure.\n\n%%\n50%% done\n@\n%%", json),
        ("Use `<svg>`, or <svg a> for\n\n@", &broken_svg),
        ("Before. ![kiln](@) After.", &image),
        ("<img src=\"@\">", &image),
        ("[kiln]: <@>", &image),
        ("Key:\n```\n@\n```\nAfter.", &wrapped),
        ("Dump: @.", &"0123456789abcdef".repeat(64)),
        ("Before.\n\n%%\n## Drawing\n@\n%%\nAfter.", json),
        ("Before. %%@%% After.", " {\"x\": 1} "),
        ("Before.\n\n@\n\nAfter.", &svg),
    ] {
        let mark = format!("[{} characters of data left out]", payload.len());
        assert_eq!(elided(&around.replace('@', payload)), around.replace('@', &mark), "{around}");
    }
    let mdx = "import Tabs from '@theme/Tabs';\nimport {\n  A,\n} from \"b\"\n\n# Setup\n";
    assert_eq!(elided(mdx), "[MDX imports left out]\n\n# Setup\n");
    assert_eq!(compile(mdx).title(), "Setup");
    let later = "Prose.\n\nimport * as a from 'b'; // For the chart\n";
    let compiled = crate::Compiled::new("a.MDX", later);
    assert_eq!(compiled.elided(later.into()).text(), "Prose.\n\n[MDX imports left out]\n");

    let compiled = compile(&format!("---\nicon: {image}\n---\nSee {image} here."));
    assert_eq!(compiled.other_fields().collect::<Vec<_>>(), [("icon", "…")]);
    assert_eq!(compiled.summary(), "See …");
}

#[test]
fn what_people_read_is_no_payload() {
    for source in [
        "%% Ask Lee about the lid. %%".to_owned(),
        "%% [[Kiln]] is next %%".to_owned(),
        "100%% sure\n\n```json\n{\"a\": 1}\n```".to_owned(),
        "```mermaid\n%% a\n```\n```json\n{\"a\": 1}\n```\n```mermaid\n%% b\n```".to_owned(),
        format!("```html\n<svg a>{}</svg>\n```", "<g/> ".repeat(300)),
        "A pixel, data:image/gif;base64,R0lGOD, and metadata: a/b, c.".to_owned(),
        "import duties rose, said \"the Times\"".to_owned(),
        (0..500).map(|number| format!("Word{number}\n")).collect(),
        (0..40_u64).map(|number| format!("{:064x}\n", number * 0xabcdef)).collect(),
        "import the gazelle data from \"Sales 2026\"".to_owned(),
        "Change it to\n\nimport { hyena } from 'zoo';\n\nand rebuild.".to_owned(),
        "Use `%%time`.\n\n```json\n{\"a\": 1}\n```\n\nUse `%%bash`.".to_owned(),
        "%%time\n\n```json\n{\"a\": 1}\n```\n\n%%".to_owned(),
        format!("Open <svg a> first. {} Then </svg>.", "Some prose. ".repeat(100)),
        format!("Open `<svg a>`.\n\n```html\n<svg a>{}</svg>\n```", "<g/> ".repeat(300)),
        (0..30)
            .map(|it| {
                format!("services/Gateway/src/main/java/com/example/handlers/v2/Handler{it:03}\n")
            })
            .collect(),
        "-".repeat(2000),
        base64(700),
    ] {
        assert_eq!(elided(&source), source);
    }
}

#[test]
fn pages_of_an_elided_body_join_up_and_keep_the_offsets_of_the_body() {
    let mut random = StdRng::seed_from_u64(9);
    for _ in 0..300 {
        let image = format!(" (data:é/a,x) (data:a/b,é{}) ", base64(200));
        let parts: Vec<_> = (0..4).map(|_| scraps(&mut random, 6).replace("---", "")).collect();
        let body = parts.join(&image);
        let compiled = compile(&body);
        let (elided, blanked) = (compiled.elided(body.as_str().into()), compiled.blanked(&body));
        assert_eq!((blanked.len(), blanked.chars().count()), (body.len(), body.chars().count()));
        assert!(!blanked.contains("iVBOR") && !elided.text().contains("iVBOR"));

        let (mut offset, mut shown) = (0, String::new());
        while offset < compiled.body_chars() {
            let limit = random.random_range(1..90);
            let request = SliceRequest { offset, limit: Some(limit), ..SliceRequest::default() };
            let slice = elided.slice(&request).unwrap();
            assert!(
                slice.start == offset && slice.end > offset && slice.text.chars().count() <= limit
            );
            shown += slice.text;
            offset = slice.end;
        }
        assert_eq!(shown.matches("Kiln").count(), body.matches("Kiln").count());

        for section in compiled.sections() {
            let request = SliceRequest {
                section: Some(section.name),
                find: Some("kiln"),
                ..Default::default()
            };
            let exact = compiled.slice(&body, &request).unwrap();
            let marked = elided.slice(&request).unwrap();
            assert_eq!((marked.total, marked.matches), (exact.total, exact.matches));
        }
    }
}
