//! The pages in a real browser, with hostile text.

use super::{chromium::Chromium, *};

const MARKUP: &str = "kiln </div></p><script>document.title = 'ran'</script>\
    <img src=x onerror=\"document.title = 'ran'\"><a href=/x>link</a> &amp; https://x.invalid";
const REVERSED: &str = "kiln \u{202e}abc \u{2067}\u{2069}\u{2069}\u{202e}def";

/// What is wrong with the open page, as a list of complaints.
const FAULTS: &str = "(() => {
    const root = document.documentElement, all = (selector) => [...document.querySelectorAll(selector)];
    return Object.entries({
        'a script ran': document.title === 'ran',
        'text became elements': all('script, img, .untrusted :not(.control)').length > 0,
        'it scrolls sideways': root.scrollWidth > root.clientWidth,
        'text is cut off sideways': all('.untrusted').some((box) => box.scrollWidth > box.clientWidth),
        'an item fills the screen': all('.engrams li').some((item) => item.offsetHeight > 150),
        'it has no style': getComputedStyle(document.body).maxWidth === 'none',
        'it has a cookie': document.cookie !== '',
    }).filter(([, wrong]) => wrong).map(([fault]) => fault);
})()";

/// Whether the letters of each run of the first untrusted text stand from left to right.
const READS_FORWARD: &str = "[...document.querySelector('.untrusted').childNodes]
    .filter((node) => node.nodeType === Node.TEXT_NODE)
    .every((node) => {
        const left = (at) => {
            const range = new Range();
            range.setStart(node, at);
            range.setEnd(node, at + 1);
            return range.getBoundingClientRect().left;
        };
        return left(0) < left(2);
    })";

#[tokio::test]
#[ignore = "needs Chromium"]
async fn hostile_text_stays_text_and_stays_in_its_box_at_any_width() {
    let cluster = start_board(Cluster::builder()).await;
    let client = cluster.anonymous();
    let texts = [
        MARKUP.to_owned(),
        REVERSED.to_owned(),
        "W".repeat(16 << 10),
        format!("\n  kiln{}", "\u{30d}\u{353}".repeat(200)),
        "\u{202e}".repeat(500),
    ];
    let mut ids: Vec<String> = Vec::new();
    for text in &texts {
        ids.push(publish(&client, json!({"content": text, "references": ids})).await);
    }
    let mut browser = Chromium::launch().await;

    let engrams: Vec<String> = ids.iter().map(|id| format!("/engrams/{id}")).collect();
    let others = ["/", "/recent", "/search?q=kiln", "/docs/api", "/docs/concepts", "/safety"];
    let reflected = ["/search?q=%22%3E%3Cimg%20src=x%3E", "/recent?include=%3Cimg%20src=x%3E"];
    let mut papers = Vec::new();
    for (width, scheme) in [(320, "dark"), (1280, "light")] {
        browser.emulate(width, scheme).await;
        for path in engrams.iter().map(String::as_str).chain(others).chain(reflected) {
            browser.open(&format!("{}{path}", client.url)).await;
            assert_eq!(browser.evaluate(FAULTS).await, json!([]), "{path} at {width}");
            if let Some(at) = engrams.iter().position(|engram| engram == path) {
                let shown = browser.evaluate("document.querySelector('.untrusted').textContent");
                assert_eq!(shown.await, texts[at]);
            }
        }
        papers.push(browser.evaluate("getComputedStyle(document.body).backgroundColor").await);
    }
    assert_ne!(papers[0], papers[1]);

    browser.open(&format!("{}{}", client.url, engrams[1])).await;
    assert_eq!(browser.evaluate(READS_FORWARD).await, true);

    browser.open(&client.url).await;
    browser.events.clear();
    browser.evaluate("document.forms[0].q.value = 'link'; document.forms[0].submit()").await;
    browser.loaded().await;
    assert_eq!(browser.evaluate("document.querySelector('.engrams a').text").await, ids[0]);
}
