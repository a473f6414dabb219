//! Whatever befalls the cache or those who use it, answers stay right.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    thread,
    time::Duration,
};

use proptest::{prelude::*, sample::Index};

use crate::{
    freshness::{files_below, refresh, settle},
    support::{Repo, seeded},
};

/// A packet rests on the map and on history.
const ASK: &str = "forge-pack 'overdue loans'";

/// The sample, with a cache that holds every kind of file.
fn cached_sample() -> Repo {
    let repo = Repo::sample();
    repo.commit("Start");
    repo.write("README.md", "One");
    repo.commit("Explain overdue loans");
    repo.sh(&format!("{ASK}; echo Two > README.md")).ok();
    settle();
    repo.sh(ASK).ok();
    let names: Vec<_> = files_below(repo.cache()).iter().map(|path| path.file_name().unwrap().to_owned()).collect();
    for name in ["CACHEDIR.TAG", "journal", "root", "survey", "facts", "recent-facts", "map", "history"] {
        assert!(names.contains(&name.into()), "{name} is not in {names:?}");
    }
    repo
}

fn contents(repo: &Repo) -> Vec<(PathBuf, Vec<u8>)> {
    files_below(repo.cache()).into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Leaves the cache with these files and no others.
fn restore<'a>(repo: &Repo, files: impl IntoIterator<Item = &'a (PathBuf, Vec<u8>)>) {
    fs::remove_dir_all(repo.cache()).unwrap();
    files.into_iter().for_each(|(path, bytes)| repo.write(path, bytes));
}

/// Asserts that `setting` changes neither the packet nor the status, and returns the warnings.
#[track_caller]
fn ask_under(repo: &Repo, setting: &str) -> String {
    let run = repo.sh(&format!("{setting} {ASK}"));
    let warnings = run.stderr.clone();
    assert!(run.ok() == repo.sh(&format!("{ASK} --no-cache")).ok(), "the packet differs from a cold one");
    warnings
}

#[test]
fn damage_to_any_file_changes_no_answer() {
    let repo = cached_sample();
    let sound = contents(&repo);
    for (path, bytes) in &sound {
        seeded(2, (any::<Index>(), any::<Index>(), any::<bool>()), |(at, other, is_edited)| {
            let flipped = |at: usize| [&bytes[..at], &[!bytes[at]], &bytes[at + 1..]].concat();
            // The first bytes say where all the rest lies.
            let (near, anywhere) = (at.index(bytes.len().min(64)), at.index(bytes.len()));
            for damaged in [flipped(near), flipped(anywhere), bytes[..anywhere].to_vec(), other.get(&sound).1.clone()] {
                restore(&repo, &sound);
                fs::write(path, damaged).unwrap();
                // Facts are read only after an edit.
                ask_under(
                    &repo,
                    if is_edited || path.to_string_lossy().ends_with("facts") { "echo >> README.md;" } else { "" },
                );
                refresh(&repo);
            }
        });
    }
}

#[test]
fn a_damaged_or_foreign_map_is_rebuilt_with_one_warning() {
    let repo = cached_sample();
    for (damage, phrase) in [("truncate -s 100", "damaged"), ("cp README.md", "not made by this build")] {
        repo.sh(&format!("{damage} ../cache/roots/*/map")).ok();
        assert!(matches!(&refresh(&repo).warnings[..], [warning] if warning.contains(phrase)));
        assert!(refresh(&repo).warnings.is_empty());
    }
}

#[test]
fn damaged_history_is_read_again_with_one_warning() {
    let repo = cached_sample();
    assert!(ask_under(&repo, "truncate -s 100 ../cache/roots/*/history;").contains("history is damaged"));
    assert_eq!(ask_under(&repo, ""), "");
}

#[test]
fn a_pipe_directory_or_link_in_the_place_of_a_file_is_neither_waited_for_nor_written_through() {
    for stranger in ["mkfifo", "mkdir", "ln -s $PWD/../mine"] {
        let repo = cached_sample();
        let replace = format!("for path in $(find ../cache -type f); do rm $path; {stranger} $path; done");
        ask_under(&repo, &format!("echo mine > ../mine; {replace};"));
        assert_eq!(repo.sh("forge-gc > /dev/null; cat ../mine").ok(), "mine\n");
    }
}

/// Files are published one by one, so this is all that a kill or two writers can leave.
#[test]
fn any_mixture_of_old_and_new_files_gives_the_map_of_the_tree() {
    let repo = cached_sample();
    let old = contents(&repo);
    repo.write("README.md", "New");
    settle();
    refresh(&repo);
    let (same, changed): (Vec<_>, Vec<_>) = old.iter().zip(contents(&repo)).partition(|(old, new)| *old == new);
    assert!(changed.len() >= 3);
    for text in ["New", "Two"] {
        for choice in 0..1 << changed.len() {
            let chosen =
                changed.iter().enumerate().map(|(at, (old, new))| if choice >> at & 1 == 0 { *old } else { new });
            restore(&repo, chosen.chain(same.iter().map(|(old, _)| *old)));
            if repo.read("README.md") != text {
                repo.write("README.md", text);
            }
            assert!(refresh(&repo).warnings.is_empty());
        }
    }
}

#[test]
fn a_kill_during_a_save_leaves_nothing_that_misleads() {
    let repo = cached_sample();
    let directory = files_below(repo.cache()).into_iter().find(|it| it.ends_with("map")).unwrap().with_file_name("");
    let last_write = |directory: &Path| directory.metadata().unwrap().modified().unwrap();
    // Each creation or renaming of a file stamps its directory. The kill follows one of those after a short delay.
    seeded(16, (1..6, 0..300u64, any::<bool>()), |(mut writes, delay, is_cold)| {
        repo.sh(&format!("echo >> README.md; if {is_cold}; then rm ../cache/roots/*/{{facts,map}}; fi")).ok();
        let mut seen = last_write(&directory);
        let mut child = repo.command("forge-query").stdout(Stdio::null()).spawn().unwrap();
        while writes > 0 && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_micros(20));
            let now = last_write(&directory);
            writes -= i32::from(std::mem::replace(&mut seen, now) != now);
        }
        thread::sleep(Duration::from_micros(delay));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(refresh(&repo).warnings.is_empty());
    });
}

#[test]
fn a_full_disk_costs_the_cache_one_warning_and_leaves_no_litter() {
    let repo = cached_sample();
    // All that an edit writes fits in the largest of these limits.
    for (before, limits) in [("echo >> README.md", &[0, 1, 8][..]), ("rm -r ../cache", &[0, 1, 8, 40])] {
        for blocks in limits {
            let warnings = ask_under(&repo, &format!("{before}; ulimit -f {blocks};"));
            assert!(warnings.contains("cannot write the cache") && warnings.lines().count() == 1, "{warnings}");
            assert_eq!(repo.sh("find ../cache -name 'unfinished-*'").ok(), "");
            assert_eq!(ask_under(&repo, ""), "");
        }
    }
    repo.sh("ulimit -f 1; forge-scan | forge-parse | forge-link --write").fails(1, &["cannot save the map"]);
}

#[test]
fn a_full_disk_fails_an_output_and_keeps_the_old_one() {
    let repo = Repo::sample();
    for tool in ["forge-scan", "forge-scan | forge-parse | forge-link", "forge-query --no-cache routes"] {
        repo.sh("mkdir -p ../out; echo old > ../out/file").ok();
        for output in ["--output ../out/file", "--output ../out/new", "> /dev/full", "> ../cut"] {
            repo.sh(&format!("ulimit -f 1; {tool} {output}")).fails(1, &["cannot write the output"]);
        }
        assert_eq!(repo.sh("ls -A ../out; cat ../out/file").ok(), "file\nold\n");
    }
}

#[test]
fn a_read_only_cache_is_used_while_it_is_current_and_then_costs_one_warning() {
    // Permissions bind the superuser only without these capabilities.
    const BOUND: &str = "$([ $UID != 0 ] || echo setpriv --bounding-set=-dac_override,-dac_read_search)";
    let repo = cached_sample();
    let before = contents(&repo);
    repo.sh(&format!("chmod -R a-w ../cache; {BOUND} forge-query --frozen")).ok();
    for change in ["echo >> README.md", "chmod a-rx ../cache"] {
        let warnings = ask_under(&repo, &format!("{change}; {BOUND}"));
        assert!(warnings.contains("cannot write the cache") && warnings.lines().count() == 1, "{warnings}");
        repo.sh(&format!("{BOUND} forge-gc --write")).fails(1, &["cannot clean"]);
    }
    repo.sh("chmod -R u+rwX ../cache").ok();
    assert!(contents(&repo) == before);
    assert!(ask_under(&repo, "rm -r ../cache; echo > ../cache;").contains("cannot write the cache"));
}

/// The writer adds files. Each answer must count those that were there when it was asked for, and none from later.
#[test]
fn eight_readers_beside_a_writer_and_a_cleaner_get_current_answers() {
    let repo = cached_sample();
    let run = repo.sh(r#"
        mkdir added
        count() { ls added | wc -l; }
        ask() {
            least=$(count)
            found=$(forge-query coverage --jq '.found // empty')
            [ $((found - base)) -ge $least -a $((found - base)) -le $(count) ] || echo "$found is not current" >&2
        }
        base=$(forge-query coverage --jq '.found // empty'); test "$base" -gt 30
        for reader in 1 2 3 4 5 6 7 8; do
            (for round in 1 2 3 4 5 6; do ask; done) & jobs+=($!)
        done
        (for round in {1..12}; do forge-gc --write > /dev/null; sleep 0.02; done) & jobs+=($!)
        for round in 1 2 3 4 5 6 7 8; do
            echo "export const added$round = 1" > ../next; mv ../next added/$round.ts
            ask
        done
        for job in "${jobs[@]}"; do wait $job; done"#);
    assert_eq!((run.status, &*run.stderr), (0, ""));
    assert!(refresh(&repo).warnings.is_empty());
}
