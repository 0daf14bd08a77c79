//! What a crash leaves in the data directory.

use std::{fs, process::Command, thread, time::Duration};

use commonplace_harness::{Dependency, Process, Scratch, Signal};
use commonplace_local::Server;

#[test]
fn a_pid_file_that_names_another_live_process_does_not_block_the_start() {
    let data = Scratch::default();
    let mut server = Server::prepare(Dependency::Postgres, data.path()).unwrap();
    server.start().unwrap();
    let file = data.path().join("postgres/data/postmaster.pid");
    let text = fs::read_to_string(&file).unwrap();
    server.stop();

    // After a reboot the id may be any process of the same user, even another Postgres.
    let other_data = Scratch::default();
    let mut other = Server::prepare(Dependency::Postgres, other_data.path()).unwrap();
    other.start().unwrap();
    let (_, rest) = text.split_once('\n').unwrap();
    fs::write(&file, format!("{}\n{rest}", other.process().unwrap().id())).unwrap();
    server.start().unwrap();
}

#[test]
fn the_folder_is_not_touched_until_the_last_server_has_let_go() {
    let data = Scratch::default();
    Server::prepare(Dependency::Postgres, data.path()).unwrap();
    let dir = data.path().join("postgres");

    // Like a Postgres whose parent was killed, this holds the lock and removes files as it goes.
    let lock = fs::File::open(&dir).unwrap();
    lock.lock().unwrap();
    let mut churn = Command::new("/bin/sh");
    churn.args(["-c", "while :; do touch a b c d; rm a b c d; done"]).current_dir(&dir).stdin(lock);
    let dying = Process::spawn("churn", churn, &data.path().join("log"), Signal::KILL).unwrap();
    thread::scope(|scope| {
        let preparing = scope.spawn(|| Server::prepare(Dependency::Postgres, data.path()));
        thread::sleep(Duration::from_secs(2));
        assert!(!preparing.is_finished());
        drop(dying);
        preparing.join().unwrap().unwrap().start().unwrap();
    });
}
