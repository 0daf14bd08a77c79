//! Every option can be set in the environment.

use clap::{
    Arg, ArgAction, Command,
    builder::{BoolishValueParser, TypedValueParser},
};

/// Lets each `--some-name` that names no variable of its own read `COMMONPLACE_SOME_NAME`.
pub(crate) fn with_variables(command: Command) -> Command {
    command.mut_args(with_variable).mut_subcommands(with_variables)
}

fn with_variable(mut option: Arg) -> Arg {
    let Some(name) = option.get_long() else { return option };
    if option.get_env().is_none() {
        let variable = format!("COMMONPLACE_{}", name.to_uppercase().replace('-', "_"));
        option = option.env(&*variable.leak()).hide_env(true);
    }
    if !matches!(option.get_action(), ArgAction::SetTrue) {
        return option;
    }
    // clap counts a switch as given whenever its variable is set, so one that is off would still
    // satisfy a group, or conflict with another option.
    let parser = BoolishValueParser::new();
    let value = option.get_env().and_then(std::env::var_os);
    if value.is_some_and(|value| {
        parser.parse_ref(&Command::default(), None, &value).ok() == Some(false)
    }) {
        option = option.env(None);
    }
    option.value_parser(parser)
}
