//! The same features on the command line, which reaches them through the Rust client.

use super::*;

#[tokio::test]
async fn the_command_line_remembers_lists_greps_and_undoes_by_a_short_revision() {
    let caller = tenant().await;
    let run = async |arguments: &[&str]| caller.cli(arguments).await.ok();
    let first =
        run(&["remember", "The", "kiln is fired on Tuesdays.", "--topic", "kiln", "--json"]).await;
    let first: Value = first.parse().unwrap();
    let (id, at) = (text(&first["id"]), address(&first));
    let second = caller.cli(&["remember"]).stdin("The kiln is fired on Fridays.").await.ok();
    assert!(
        second.contains(&format!("Known nearby:\n@@ {id} #body (20"))
            && second.ends_with("Tuesdays.\n"),
        "{second}"
    );
    run(&["remember", "The kiln is fired on Fridays.", "--supersedes", &id]).await;
    assert!(
        run(&["context", "Tuesdays"]).await.contains(&format!("@@ {id} #body (superseded by "))
    );

    let grep = caller.cli(&["grep", "-iE", "TUES.ays"]).await;
    assert!(grep.stderr.contains("is superseded by"), "{}", grep.stderr);
    assert_eq!(grep.ok(), format!("{at}:7:The kiln is fired on Tuesdays.\n"));
    assert_eq!(run(&["grep", "fired", "-m", "1"]).await.lines().count(), 1);
    let listed = run(&["search", "--field", "topic=kiln", "--since", "1h"]).await;
    assert!(
        listed.contains("# total: 1\n") && listed.contains(&format!("\tauthor\tpos\n{id}\t")),
        "{listed}"
    );

    run(&["edit", "notes/log.md", "--append", "- one", "--create", "-m", "Begin"]).await;
    let history = run(&["history", "--bundle", "notes"]).await;
    assert!(history.ends_with("\tBegin\tadded notes/log.md\n"), "{history}");
    let (short, earlier) = (&history[..8], &text(&first["revision"])[..8]);
    assert_eq!(run(&["history", "--since", earlier]).await.lines().count(), 3);
    assert!(run(&["diff", earlier, short, "--name-status"]).await.contains("A\tnotes/log.md"));
    assert!(run(&["revert", short]).await.ends_with("deleted  notes/log.md\n"));
    assert!(caller.cli(&["revert", short]).await.stderr.contains("already undone"));
    assert_eq!(run(&["read", "notes/log.md", "--at", short]).await, "- one");
    run(&["restore", earlier]).await;
    assert_eq!(run(&["list"]).await.split('\t').count(), 6);
    assert!(
        caller.cli(&["revert", "00000000"]).await.failed().contains("not in this tenant's history")
    );
}
