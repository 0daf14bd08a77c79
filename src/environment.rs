//! Every option can be set in the environment.

use clap::{Arg, ArgAction, Command, builder::BoolishValueParser};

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
    match option.get_action() {
        ArgAction::SetTrue => option.value_parser(BoolishValueParser::new()),
        _ => option,
    }
}
