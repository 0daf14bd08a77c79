//! The settings that a server is started with, which its data directory keeps for the next start.
//!
//! Every option has an environment variable, so they are held as variables, whichever way they came.

use std::{
    collections::BTreeMap,
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use anyhow::Context;
use clap::{ArgMatches, Args, Subcommand, parser::ValueSource};
use commonplace_local::{Dependency, Server, write_private};

use super::{credentials::ENGRAM_KEY, data::secret_file, options::Options};
use crate::{environment::variable, serve::Service};

/// Options that concern one run alone, and those of the services that `up` sets by itself.
const NOT_SETTINGS: [&str; 10] = [
    "data",
    "detach",
    "detach-step",
    "commit-url",
    "search-url",
    "engram-url",
    "embed-url",
    "socket",
    "socket-token",
    "drain-seconds",
];
/// The prefix of OpenTelemetry's standard variables, which say where traces go.
const OTEL: &str = "OTEL_";
/// The prefix of libpq's variables, which complete a database's URL.
const LIBPQ: &str = "PG";

/// The options of `up` and of the services, by their variables.
static OPTIONS: LazyLock<BTreeMap<String, clap::Arg>> = LazyLock::new(|| {
    let up = Options::augment_args(clap::Command::new("up"));
    let serve = Service::augment_subcommands(clap::Command::new("serve"));
    let options = serve.get_subcommands().chain([&up]).flat_map(clap::Command::get_arguments);
    let named = options.filter_map(|option| {
        let name = option.get_long().filter(|name| !NOT_SETTINGS.contains(name))?;
        Some((variable(name), option.clone()))
    });
    named.collect()
});

#[derive(Clone, Default)]
pub(super) struct StartSettings(BTreeMap<String, String>);

impl StartSettings {
    /// What this process was given for a server in `dir`: its environment, and the `matches` of `up`.
    pub(super) fn given(dir: &Path, matches: Option<&ArgMatches>) -> Self {
        let mut settings: BTreeMap<String, String> = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, _)| is_setting(name))
            .collect();
        if let Some(matches) = matches {
            let up = Options::augment_args(clap::Command::new("up"));
            for option in up.get_arguments() {
                let id = option.get_id().as_str();
                if let Some(name) = option.get_long().map(variable).filter(|name| is_setting(name))
                    && matches.value_source(id) == Some(ValueSource::CommandLine)
                    && let Some(value) = matches.get_raw(id).and_then(Iterator::last)
                {
                    settings.insert(name, value.to_string_lossy().into_owned());
                }
            }
        }
        settings.retain(|name, value| !is_made_by_up(dir, name, value));
        let has_endpoint = settings.contains_key("COMMONPLACE_EMBED_ENDPOINT");
        for (name, value) in &mut settings {
            let is_model_folder =
                name == "COMMONPLACE_EMBED_MODEL" && !has_endpoint && Path::new(value).is_dir();
            // The next start may be from any working directory.
            if (is_model_folder || names_file(name))
                && let Ok(path) = std::path::absolute(&*value)
            {
                *value = path.to_string_lossy().into_owned();
            }
        }
        Self(settings)
    }

    /// What the last server in `dir` was started with, if there has been one.
    pub(super) fn remembered(dir: &Path) -> anyhow::Result<Option<Self>> {
        let file = Self::file(dir);
        let advice = || {
            format!("cannot read {}: delete it, and give `up` your options again", file.display())
        };
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text.with_context(advice)?,
        };
        let mut settings: BTreeMap<String, String> =
            serde_json::from_str(&text).with_context(advice)?;
        settings.retain(|name, value| is_setting(name) && !is_made_by_up(dir, name, value));
        Ok(Some(Self(settings)))
    }

    pub(super) fn remember(&self, dir: &Path) -> anyhow::Result<()> {
        let settings: BTreeMap<_, _> = self.in_effect().collect();
        write_private(&Self::file(dir), &(serde_json::to_string_pretty(&settings)? + "\n"))
    }

    pub(super) fn file(dir: &Path) -> PathBuf {
        dir.join("settings.json")
    }

    /// Whether it sets any of Commonplace's own options.
    pub(super) fn has_options(&self) -> bool {
        self.options().next().is_some()
    }

    /// These settings, with `others` in the place of any that both have.
    pub(super) fn overridden_by(mut self, others: Self) -> Self {
        self.0.extend(others.0);
        self
    }

    /// Leaves out the collector of traces, for an environment that was made for another program.
    pub(super) fn without_otel(mut self) -> Self {
        self.0.retain(|name, _| !name.starts_with(OTEL));
        self
    }

    /// The options that are set here, and have another value in `others`.
    pub(super) fn differing_from(&self, others: &Self) -> Vec<String> {
        let differs = |(name, value, option): &(&String, &String, &clap::Arg)| {
            let default = option.get_default_values().first().and_then(|value| value.to_str());
            others.0.get(*name).map(String::as_str).or(default) != Some(value)
        };
        self.options().filter(differs).map(|(.., option)| flag(option)).collect()
    }

    /// The options that are set here, and not at all in `others`.
    pub(super) fn missing_from(&self, others: &Self) -> Vec<String> {
        let missing = self.options().filter(|(name, ..)| !others.0.contains_key(*name));
        missing.map(|(.., option)| flag(option)).collect()
    }

    /// Gives `command` these settings, and none of those that it would inherit.
    pub(super) fn apply(&self, command: &mut Command) {
        for (name, _) in env::vars_os() {
            if name.to_str().is_some_and(is_setting) {
                command.env_remove(name);
            }
        }
        command.envs(self.in_effect());
    }

    /// A private Postgres needs none of libpq's variables, which may hold another server's password.
    fn in_effect(&self) -> impl Iterator<Item = (&String, &String)> {
        let is_external = self.0.contains_key(Dependency::Postgres.variable());
        self.0.iter().filter(move |(name, _)| is_external || !name.starts_with(LIBPQ))
    }

    fn options(&self) -> impl Iterator<Item = (&String, &String, &clap::Arg)> {
        self.0.iter().filter_map(|(name, value)| Some((name, value, OPTIONS.get(name)?)))
    }
}

fn is_setting(name: &str) -> bool {
    OPTIONS.contains_key(name) || name.starts_with(OTEL) || name.starts_with(LIBPQ)
}

fn flag(option: &clap::Arg) -> String {
    format!("--{}", option.get_long().unwrap_or_default())
}

/// Whether this only says what `up` does anyway, as in a shell that has loaded `connection.env`.
fn is_made_by_up(dir: &Path, name: &str, value: &str) -> bool {
    if let Some(dependency) = Dependency::ALL.into_iter().find(|it| it.variable() == name) {
        return value.is_empty() || Server::made_url(dependency, dir, value);
    }
    name == "COMMONPLACE_ENGRAM_KEY"
        && fs::read_to_string(secret_file(dir, ENGRAM_KEY)).is_ok_and(|key| key == value)
}

fn names_file(name: &str) -> bool {
    let value_names = OPTIONS.get(name).and_then(clap::Arg::get_value_names).unwrap_or_default();
    value_names.iter().any(|it| it == "FILE")
}
