//! Has a second model judge a diff, in a repository that is made for it and then thrown away. Start at [`Subject`].

use std::{
    env,
    fs::File,
    path::{Path, PathBuf},
};

use forge_harness::Ending as CallEnding;
use forge_pack::Phase;
use forge_recorder::{BlobKind, events::Dispatch};
use forge_records::{Result, secrets::is_secret_path};
use forge_roles::{Finding, Role, TaskStatus, Verdict};
use forge_system::private;
use serde::{Deserialize, Serialize};

use super::{
    CheckResult, Ending, bound,
    call::{Called, Slot},
    checkout::{Checkout, Owner},
    guidance::Guide,
    instructions::with_instructions_of,
    listed,
    prompts::{self, Evidence},
    verdict,
};
use crate::{
    directory,
    git::{Git, object_format},
    memory::lesson,
    session::{Halt, Options},
};

const COPY: &str = "copy.json";
const MATERIAL: &str = "material.md";
const REVIEW: &str = "review.json";

/// A change, and what it is judged by.
pub struct Subject<'a> {
    /// Names the work in progress lines.
    pub label: &'a str,
    pub task: &'a str,
    pub background: &'a str,
    pub files: &'a [String],
    pub checks: &'a [CheckResult],
    /// What forge has noticed of the work.
    pub cautions: &'a [String],
    /// The commit whose instructions, skills and settings the reviewer gets.
    pub origin: &'a str,
    /// The repository that holds both trees.
    pub source: Git<'a>,
    pub start: &'a str,
    pub tree: &'a str,
    /// The change as the dataset keeps it.
    pub patch: &'a [u8],
    /// Where the work lies, if it could change meanwhile.
    pub watched: Option<&'a Checkout>,
    pub with_packet: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub called: Called,
    /// `None` if the review is void, or the reviewer crashed or ran out of time.
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
    /// Why it is void, if it is.
    pub void: Option<String>,
    pub notes: Vec<String>,
}

/// The reviewer's repository. It lies apart from the run, whose other files would tell of the worker.
#[derive(Serialize, Deserialize)]
struct ReviewCopy {
    directory: PathBuf,
    /// `None` until it is whole.
    checkout: Option<Checkout>,
    notes: Vec<String>,
}

impl Subject<'_> {
    /// The review that an earlier command paid for, if there is one.
    pub fn recall(&self, slot: &Slot) -> Result<Option<Review>> {
        let mut review = Review::load(&slot.directory)?;
        let Some(copy) = directory::load::<ReviewCopy>(&slot.directory.join(COPY))? else { return Ok(review) };
        if review.is_none()
            && let Some(checkout) = copy.checkout.as_ref().filter(|checkout| checkout.exists())
            && let Some(called) = slot.recall(&checkout.root)?
        {
            review = Some(self.judge(slot, called, checkout, &copy.notes)?);
        }
        copy.discard(&slot.directory).map(|()| review)
    }

    /// Asks for a new review. Call [`Self::recall`] first.
    pub fn review(&self, slot: &Slot) -> Result<Review, Halt> {
        let directory = env::temp_dir().join(format!("forge-review-{:032x}", fastrand::u128(..)));
        let mut copy = ReviewCopy { directory, checkout: None, notes: Vec::new() };
        directory::save(&slot.directory.join(COPY), &copy)?;
        match self.ask(slot, &mut copy) {
            Ok((called, checkout)) => {
                // If this fails the copy stays, for the repeat to judge the paid call by.
                let review = self.judge(slot, called, &checkout, &copy.notes)?;
                Ok(copy.discard(&slot.directory).map(|()| review)?)
            }
            Err(halt) => Err(copy.discard(&slot.directory).map_or_else(Halt::from, |()| halt)),
        }
    }

    fn ask(&self, slot: &Slot, copy: &mut ReviewCopy) -> Result<(Called, Checkout), Halt> {
        let session = slot.session;
        session.progress().stage(self.label, "copying the work for review");
        let (tree, held) =
            with_instructions_of(&self.source, [self.origin, self.tree], &slot.agent.instructions(), &slot.directory)?;
        let mut cautions = self.cautions.to_vec();
        if !held.is_empty() {
            let note =
                format!("files that instruct agents are in the reviewer's copy as they were before: {}", listed(held));
            cautions.push(note.clone());
            copy.notes.push(note);
        }
        let checkout = self.copy_to(slot, &copy.directory, &tree)?;
        let packet = self.with_packet.then(|| {
            Guide::of(session.surroundings, &checkout.root, true)?.packet(
                session,
                self.task,
                self.files,
                Phase::PreparedInput,
            )
        });
        let packet = packet.and_then(|packet| {
            packet.map_err(|error| copy.notes.push(format!("the reviewer has no packet: {error}"))).ok()
        });
        let diff = self.source.patch(self.start, self.tree, false)?;
        let whole = String::from_utf8_lossy(&diff);
        let (diff, omission) = bound::diff(&whole);
        cautions.extend(omission.clone());
        copy.notes.extend(omission);
        let Self { task, background, files, checks, .. } = *self;
        let evidence =
            Evidence { task, background, files, checks, diff: &diff, cautions: &cautions, packet: packet.as_ref() };
        let material = session.credentials.blank(&prompts::material(&evidence)?).into_owned();
        directory::write(&slot.directory.join(MATERIAL), material.as_bytes())?;
        copy.checkout = Some(checkout.clone());
        directory::save(&slot.directory.join(COPY), copy)?;
        session.progress().stage(self.label, &format!("under review by {}", slot.agent.model.name));
        Ok((slot.call(&prompts::reviewer(&material, session.memory.is_some()), &checkout.root)?, checkout))
    }

    /// A repository of two commits, the start and the work, that shares nothing with the source and has no secret.
    fn copy_to(&self, slot: &Slot, place: &Path, tree: &str) -> Result<Checkout> {
        let (launcher, root) = (slot.session.launcher, place.join("repository"));
        let unwritable = |cause| directory::unwritable(place, &cause);
        private::create_new_directory(place).map_err(unwritable)?;
        directory::create(&root)?;
        let nothing = self.source.empty_tree()?;
        let without_secrets = |tree: &str| {
            let mut removals = self.source.changes(tree, &nothing)?;
            removals.retain(|removal| is_secret_path(&removal.path()));
            self.source.apply(tree, &removals, &slot.directory)
        };
        let before =
            self.source.commit(&without_secrets(&self.source.tree_of(self.start)?)?, &[], "Before the change")?;
        let after = self.source.commit(&without_secrets(tree)?, &[&before], "The change")?;

        let git = Git::at(launcher, &root).without_configuration();
        git.command(&["init", "--quiet", "--template=", "--initial-branch=review", object_format(&after)]).run()?;
        let pack = root.join(".git/objects/pack/pack-review.pack");
        let objects =
            self.source.command(&["pack-objects", "--quiet", "--revs", "--stdout", "--window=0", "--compression=0"]);
        objects.input(format!("{after}\n")).output(File::create(&pack).map_err(unwritable)?).run()?;
        git.command(&["index-pack"]).argument(&pack).run()?;
        git.command(&["reset", "--quiet", "--hard", &after]).run()?;
        Checkout::adopt(launcher, &root, Owner::Reviewer, None, &slot.directory.join("index"))
    }

    fn judge(&self, slot: &Slot, called: Called, copy: &Checkout, notes: &[String]) -> Result<Review> {
        let launcher = slot.session.launcher;
        // A copy that Git can no longer read has changed too.
        let has_changed = match copy.has_moved(launcher) {
            Err(error) if launcher.interrupt.is_requested() => return Err(error),
            moved => moved.unwrap_or(true),
        };
        let void = if has_changed {
            Some("the reviewer's copy changed during the review".to_owned())
        } else if self.watched.map(|work| work.has_moved(launcher)).transpose()? == Some(true) {
            Some("the work changed during the review".to_owned())
        } else {
            None
        };
        let (mut verdict, mut findings, mut notes) = (None, Vec::new(), notes.to_vec());
        if void.is_none() && called.reply.ending == CallEnding::Completed {
            let material = directory::read_text(&slot.directory.join(MATERIAL))?;
            let answer = lesson::without_lessons(called.reply.answer.as_deref().unwrap_or_default());
            let read = verdict::read(&answer, &material);
            slot.learn_from(&called);
            (verdict, findings) = (Some(read.0), read.1);
        }
        notes.extend(called.reply.left_processes.then(|| "the reviewer left processes, which were killed".to_owned()));
        let diff = Some(slot.recorder.blob(BlobKind::Diff, self.patch));
        slot.recorder.record(Dispatch { verdict, findings: findings.clone(), diff, ..slot.dispatch(&called) });
        let review = Review { called, verdict, findings, void, notes };
        directory::save(&slot.directory.join(REVIEW), &review).map(|()| review)
    }
}

/// Removes the copy that a killed review has left, if `place` is the directory of that review's calls.
pub fn discard_review_copy(place: &Path) -> Result<()> {
    directory::load::<ReviewCopy>(&place.join(COPY))?.map_or(Ok(()), |copy| copy.discard(place))
}

impl ReviewCopy {
    fn discard(&self, place: &Path) -> Result<()> {
        [&self.directory, &place.join("index"), &place.join(COPY)]
            .into_iter()
            .try_for_each(|path| directory::remove(path))
    }
}

impl Review {
    /// The review that ended in this directory of calls, if one did.
    pub fn load(place: &Path) -> Result<Option<Self>> {
        directory::load(&place.join(REVIEW))
    }

    /// What the review means for the work.
    pub fn ending(&self, options: &Options) -> Ending {
        let is_tolerable = options.review_threshold.is_some_and(|it| verdict::are_tolerable(&self.findings, it));
        match (&self.void, self.verdict) {
            (Some(reason), _) => Ending::because(TaskStatus::Invalidated, reason),
            (_, Some(Verdict::Pass)) => match verdict::gravest(&self.findings, options.review_threshold) {
                Some(grade) => {
                    Ending::because(TaskStatus::Fail, &format!("the reviewer said PASS, but confirmed a {grade}"))
                }
                None => Ending::of(TaskStatus::Pass),
            },
            (_, Some(Verdict::Fail)) => Ending::of(if is_tolerable { TaskStatus::Pass } else { TaskStatus::Fail }),
            (_, Some(Verdict::Unknown)) => Ending::because(TaskStatus::Unknown, "the reviewer ended with no verdict"),
            (_, None) => Ending::of_unfinished(&self.called, Role::Reviewer),
        }
    }
}
