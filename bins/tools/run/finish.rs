//! The verbs that end a run.

use forge_cli::Console;
use forge_records::{Exit, Result};
use forge_run::{
    git::Author,
    tasks::{self, Integrate, Style},
};

use super::{
    shared::{ExecutionArgs, PrintArgs, RunArgs},
    steer::CommandArgs,
};

#[derive(clap::Args)]
pub struct IntegrateArgs {
    #[command(flatten)]
    run: RunArgs,

    /// Make one commit of all the merged tasks
    #[arg(long)]
    squash: bool,

    /// Make that commit, or the merge, in your own name in place of forge's
    #[arg(long)]
    as_me: bool,

    /// Sign it too, with the key that Git is set up to use
    #[arg(long)]
    sign: bool,

    /// Have a worker resolve a conflict with your tip, with checks and a review
    #[arg(long)]
    resolve: bool,

    /// Have the reviewer judge all the merged tasks together
    #[arg(long)]
    final_review: bool,

    /// Fast-forward your branch to a merge that passes; the tree must be clean
    #[arg(long, help_heading = "Permissions")]
    apply: bool,

    /// Apply a merge that nothing could verify
    #[arg(long, help_heading = "Permissions")]
    unverified: bool,

    /// Allow the project's checks to verify the merge, if the run did not
    #[arg(long, help_heading = "Permissions")]
    allow_checks: bool,

    #[command(flatten)]
    commands: CommandArgs,

    #[command(flatten)]
    execution: ExecutionArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct UndoArgs {
    #[command(flatten)]
    run: RunArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct CleanArgs {
    /// Remove it; without this, only preview
    #[arg(long, alias = "write")]
    execute: bool,

    /// Remove work that is on no branch of yours too
    #[arg(long)]
    discard: bool,

    #[command(flatten)]
    run: RunArgs,

    #[command(flatten)]
    print: PrintArgs,
}

pub fn integrate(args: IntegrateArgs, console: &Console) -> Result<Exit> {
    let author = match (args.sign, args.as_me) {
        (true, _) => Author::SigningUser,
        (false, true) => Author::User,
        (false, false) => Author::Forge,
    };
    let request = Integrate {
        apply: args.apply,
        unverified: args.unverified,
        amendment: args.commands.amendment(),
        style: Style { squashes: args.squash, author },
        resolves: args.resolve,
        allow_checks: args.allow_checks,
        final_review: args.final_review,
        may_execute: args.execution.execute,
    };
    args.print.with(console, |report| {
        args.execution
            .with(report.progress, None, |it| tasks::integrate(&args.run.locate(report)?, request, it, report))
    })
}

pub fn undo(args: UndoArgs, console: &Console) -> Result<Exit> {
    args.print.without_models(console, |it, report| tasks::undo(&args.run.locate(report)?, it, report))
}

pub fn clean(args: CleanArgs, console: &Console) -> Result<Exit> {
    args.print.without_models(console, |it, report| {
        tasks::clean(&args.run.locate(report)?, args.discard, args.execute, it, report)
    })
}
