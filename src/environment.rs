//! Which options the environment can set, and whether a value came from there.

use std::{env, ffi::OsStr};

use clap::{
    Arg, ArgAction, ArgMatches, Command,
    builder::{BoolishValueParser, TypedValueParser},
    error::ErrorKind,
    parser::ValueSource,
};

use crate::terminal::note;

/// Options that agree to an action or widen it. A variable outlives the command that it was exported
/// for, so theirs are ignored.
const WIDENING: [&str; 9] =
    ["erase", "force", "keep", "operator", "prune", "reset", "scope", "whole-bundle", "yes"];

/// Options that a variable must not set either, but whose absence changes an action or repeats it. To
/// ignore their variables would not do what was meant, so the command is refused.
const NARROWING: [&str; 4] = ["containing", "hash", "idempotency-key", "source"];

/// Commands that cannot be undone, and the options that name what they destroy.
const TARGETS: [(&str, &[&str]); 3] = [
    ("tenant delete", &["tenant"]),
    ("tenant prune", &["tenant"]),
    ("token revoke", &["tenant", "name"]),
];

/// Parses the command line, and lets each `--some-name` that is not listed above read
/// `COMMONPLACE_SOME_NAME`.
pub(crate) fn parse(command: Command) -> ArgMatches {
    let mut command = with_variables(command, "");
    let matches = command.get_matches_mut();
    check_unread_variables(&command, &matches).unwrap_or_else(|error| error.exit());
    matches
}

/// `path` is the command's name as it is typed, such as `tenant delete`.
fn with_variables(command: Command, path: &str) -> Command {
    let targets = TARGETS.iter().find(|(name, _)| *name == path).map_or(&[][..], |it| it.1);
    let typed_only = [&WIDENING, &NARROWING[..], targets].concat();
    let command = command.mut_args(|option| match option.get_long() {
        // A hidden option is one that this program passes to itself.
        Some(name) if !typed_only.contains(&name) && !option.is_hide_set() => {
            let variable = variable(name);
            with_variable(option, variable)
        }
        _ => option.env(None),
    });
    command.mut_subcommands(|subcommand| {
        let path = format!("{path} {}", subcommand.get_name());
        with_variables(subcommand, path.trim_start())
    })
}

/// The variable of the option with this long name.
pub(crate) fn variable(option: &str) -> String {
    format!("COMMONPLACE_{}", option.to_uppercase().replace('-', "_"))
}

fn with_variable(mut option: Arg, variable: String) -> Arg {
    if option.get_env().is_none() {
        option = option.env(&*variable.leak()).hide_env(true);
    }
    if !matches!(option.get_action(), ArgAction::SetTrue) {
        return option;
    }
    // clap counts a switch as given whenever its variable is set, so one that is off would still
    // satisfy a group, or conflict with another option.
    if option.get_env().and_then(env::var_os).is_some_and(|value| is_off(&value)) {
        option = option.env(None);
    }
    option.value_parser(BoolishValueParser::new())
}

fn is_off(value: &OsStr) -> bool {
    BoolishValueParser::new().parse_ref(&Command::default(), None, value).ok() == Some(false)
}

/// Tells of each variable that was set for an option of the chosen command, but is not read.
fn check_unread_variables(command: &Command, matches: &ArgMatches) -> Result<(), clap::Error> {
    if let Some((name, matches)) = matches.subcommand()
        && let Some(subcommand) = command.find_subcommand(name)
    {
        return check_unread_variables(subcommand, matches);
    }
    for option in command.get_arguments() {
        let Some(name) = option.get_long() else { continue };
        let variable = variable(name);
        if !(WIDENING.contains(&name) || NARROWING.contains(&name))
            || env::var_os(&variable).is_none_or(|value| value.is_empty() || is_off(&value))
            || matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine)
        {
            continue;
        }
        if NARROWING.contains(&name) {
            let message = format!("{variable} is not read: unset it, or pass --{name}\n");
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
        note(format_args!("note: {variable} is ignored: --{name} counts only on the command line"));
    }
    Ok(())
}

/// An option's value, and whether it came from the command line or from the environment.
#[derive(Clone)]
pub(crate) struct Given<T> {
    pub(crate) value: T,
    pub(crate) is_typed: bool,
}

/// Makes a [`Given`] of what the inner parser reads.
#[derive(Clone)]
pub(crate) struct WithSource<P>(pub(crate) P);

impl<P: TypedValueParser> TypedValueParser for WithSource<P> {
    type Value = Given<P::Value>;

    fn parse_ref(
        &self,
        command: &Command,
        option: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        self.parse_ref_(command, option, value, ValueSource::CommandLine)
    }

    fn parse_ref_(
        &self,
        command: &Command,
        option: Option<&Arg>,
        value: &OsStr,
        source: ValueSource,
    ) -> Result<Self::Value, clap::Error> {
        let value = self.0.parse_ref(command, option, value)?;
        Ok(Given { value, is_typed: source == ValueSource::CommandLine })
    }
}
