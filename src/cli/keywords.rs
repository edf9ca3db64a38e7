//! The commands for another program to call: keywords for options, and objects for files.
//!
//! Both are parsed by the same definitions and run by the same code, so they cannot drift apart.

use super::report::Outcome;
use super::{Arguments, Front, execute};
use crate::{Error, Result};
use clap::{Arg, CommandFactory};
use std::ffi::{OsStr, OsString};

/// The value of a keyword.
#[derive(Clone, Debug)]
pub enum Given {
    /// Whether an option that takes no value is given.
    Switch(bool),
    /// A value as it would be typed.
    Text(OsString),
    /// Several values, which may themselves hold commas.
    List(Vec<OsString>),
}

fn keyword(option: &Arg) -> String {
    option.get_long().unwrap_or(option.get_id().as_str()).replace('-', "_")
}

/// Each command's name, with each of its keywords and what that means.
pub fn keywords() -> Vec<(String, Vec<(String, String)>)> {
    let explained = |option: &Arg| {
        let mut help = option.get_help().map(ToString::to_string).unwrap_or_default();
        let names: Vec<_> =
            option.get_possible_values().iter().map(|x| x.get_name().to_owned()).collect();
        if !names.is_empty() && option.get_action().takes_values() {
            help += &format!(" [one of: {}]", names.join(", "));
        }
        if let [default] = option.get_default_values() {
            help += &format!(" [default: {}]", default.display());
        }
        (keyword(option), help)
    };
    let of_command = |command: &clap::Command| {
        (command.get_name().into(), command.get_arguments().map(explained).collect())
    };
    Arguments::command().get_subcommands().map(of_command).collect()
}

/// Runs a command. Its output file may be left out, since the outcome holds what it made.
pub fn call(name: &str, mut given: Vec<(String, Given)>, front: &dyn Front) -> Result<Outcome> {
    let program = Arguments::command();
    let command = program.find_subcommand(name);
    let command = command.ok_or_else(|| Error::invalid(format!("there is no command {name:?}")))?;
    let (mut words, mut operands) = (vec!["heatbath".into(), name.into()], vec!["--".into()]);
    for option in command.get_arguments() {
        let Some(place) = given.iter().position(|(given, _)| *given == keyword(option)) else {
            continue;
        };
        let line: &mut Vec<OsString> =
            if option.is_positional() { &mut operands } else { &mut words };
        line.extend(words_for(option, given.swap_remove(place).1)?);
    }
    if let Some((unknown, _)) = given.first() {
        return Err(Error::invalid(format!("{name} has no keyword {unknown:?}")));
    }
    let relax = |option: Arg| match keyword(&option) == "output" {
        true => option.required(false),
        false => option.value_delimiter(None),
    };
    let program = program.mut_subcommand(name, |command| command.mut_args(relax));
    let line = program.try_get_matches_from([words, operands].concat()).map_err(|usage| {
        let text = usage.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        Error::invalid(cause.split_whitespace().collect::<Vec<_>>().join(" "))
    })?;
    Ok(execute(&line, front)?.into_outcome())
}

fn words_for(option: &Arg, given: Given) -> Result<Vec<OsString>> {
    let flag = option.get_long().map(|long| format!("--{long}"));
    let values = match (given, option.get_action().takes_values(), option.get_value_delimiter()) {
        (Given::Switch(on), false, _) => {
            return Ok(Vec::from_iter(flag.filter(|_| on).map(Into::into)));
        }
        (_, false, _) => {
            return Err(Error::invalid(format!("{} is True or False", flag.unwrap_or_default())));
        }
        (Given::Switch(on), true, _) => vec![if on { "on" } else { "off" }.into()],
        (Given::Text(text), true, Some(mark)) => {
            text.to_string_lossy().split(mark).map(Into::into).collect()
        }
        (Given::Text(text), true, None) => vec![text],
        (Given::List(items), true, Some(_)) => items,
        (Given::List(items), true, None) => vec![items.join(OsStr::new(","))],
    };
    let prefix = flag.map_or(OsString::new(), |flag| (flag + "=").into());
    Ok(values.into_iter().map(|value| [prefix.clone(), value].join(OsStr::new(""))).collect())
}
