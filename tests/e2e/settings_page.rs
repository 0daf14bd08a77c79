//! docs/settings.md, against the program's own help.

use std::collections::BTreeSet;

use commonplace_harness::{Cli, Service};

fn options(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_lowercase() && c != '-');
    words
        .filter(|word| word.starts_with("--") && !word.starts_with("---") && *word != "--help")
        .collect()
}

#[tokio::test]
async fn it_names_exactly_the_options_of_up_and_serve() {
    let mut help = Cli::new(&["up", "--help"]).await.ok();
    for service in Service::ALL {
        help += &Cli::new(&["serve", service.name(), "--help"]).await.ok();
    }
    assert_eq!(options(include_str!("../../docs/settings.md")), options(&help));
}

#[tokio::test]
async fn every_command_has_a_description_of_its_own() {
    let help = Cli::new(&["-h"]).await.ok();
    let commands = help.split_once("Commands:\n").unwrap().1.lines();
    let commands = commands.take_while(|line| !line.is_empty());
    let mut seen = std::collections::HashSet::new();
    for line in commands.filter(|line| !line.starts_with("   ")) {
        let (_, description) = line.trim().split_once(' ').expect(line);
        assert!(seen.insert(description.trim()), "{line}");
    }
    assert!(seen.len() > 20, "{help}");
}
