use std::fs;

use super::*;

/// Builds a repository with Debian's layout of Redis, and a system that has `redis-tools` already.
const REPOSITORY: &str = r#"
    umask 022; chmod 755 .
    mkdir -p redis-tools/usr/bin redis-server/usr/bin empty
    echo program >redis-tools/usr/bin/redis-check-rdb
    ln -s redis-check-rdb redis-server/usr/bin/redis-server
    for name in redis-tools redis-server; do
        mkdir $name/DEBIAN
        control=$name/DEBIAN/control
        printf 'Package: %s\nVersion: 1\nArchitecture: all\n' $name >$control
        printf 'Maintainer: none\nDescription: none\n' >>$control
        [ $name = redis-tools ] || echo 'Depends: redis-tools' >>$control
        dpkg-deb --build $name >/dev/null
        cat $control >>Packages
        printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' \
            $name.deb "$(wc -c <$name.deb)" "$(sha256sum $name.deb | cut -c-64)" >>Packages
    done
    { cat redis-tools/DEBIAN/control; echo 'Status: install ok installed'; } >status
    echo "deb [trusted=yes] copy:$PWD ./" >sources.list
    printf 'Dir::%s "%s";\n' Etc::SourceList "$PWD/sources.list" Etc::SourceParts "$PWD/empty" \
        State::status "$PWD/status" >apt.conf
"#;

#[test]
fn redis_is_fetched_whole_when_its_tools_are_installed() -> anyhow::Result<()> {
    if Installer::of_this_system() != Installer::Apt {
        return Ok(());
    }
    let dir = tempfile::tempdir()?;
    assert!(
        Command::new("/bin/sh").args(["-ec", REPOSITORY]).current_dir(&dir).status()?.success()
    );
    let fetched = |packages: &[String]| {
        let mut fetch = fetch_command(packages, &dir.path().join("unpacked"));
        let output = fetch.env("APT_CONFIG", dir.path().join("apt.conf")).output()?;
        assert!(output.status.success(), "{output:?}");
        anyhow::Ok(fs::read_to_string(dir.path().join("unpacked/usr/bin/redis-server")).ok())
    };
    assert_eq!(fetched(&["redis-server".into()])?, None);
    assert_eq!(fetched(&debian(Dependency::Redis, None))?.as_deref(), Some("program\n"));
    Ok(())
}

#[test]
fn where_apt_has_an_old_postgres_the_advice_adds_a_repository_with_a_new_one() {
    let advice = Installer::Apt.advice(Dependency::Postgres, None);
    assert!(advice.contains("apt.postgresql.org.sh && sudo apt-get install postgresql-17\n"));
    assert!(Installer::Apt.advice(Dependency::Postgres, Some(16)).contains(" postgresql-16\n"));
    assert!(Installer::Apt.advice(Dependency::Nats, None).contains("https://nats.io/download"));
}

#[test]
fn homebrew_is_asked_only_for_what_is_missing() {
    let lines = ["brew install postgresql@17", "brew install valkey", "brew install nats-server"];
    for (dependency, line) in Dependency::ALL.into_iter().zip(lines) {
        let advice = Installer::Homebrew.advice(dependency, None);
        assert_eq!(advice.lines().next(), Some(&*format!("Install it with: {line}")));
    }
}
