//! The one `forge` program, the names under which its tools also run, and the release archive.

use std::{collections::BTreeSet, fs};

use crate::support::{Repo, project_path};

/// As bare `forge` lists them.
fn tools(repo: &Repo) -> BTreeSet<String> {
    let listing = repo.sh("forge").ok();
    let entries = listing.lines().filter_map(|line| line.strip_prefix("  "));
    let tools: BTreeSet<String> = entries.map(|entry| entry.split(' ').next().unwrap().to_owned()).collect();
    assert!(tools.contains("pack"), "{listing}");
    tools
}

#[test]
fn cargo_builds_a_program_for_each_listed_tool() {
    let manifest: toml::Table = fs::read_to_string(project_path("Cargo.toml")).unwrap().parse().unwrap();
    let programs = manifest["bin"].as_array().unwrap().iter().map(|program| program["name"].as_str().unwrap());
    let launched: BTreeSet<String> =
        programs.filter_map(|name| name.strip_prefix("forge-")).map(str::to_owned).collect();
    assert_eq!(launched, tools(&Repo::new(&[])));
}

#[test]
fn every_tool_has_examples_a_manual_page_and_completions_under_both_names() {
    let repo = Repo::new(&[]);
    for tool in tools(&repo) {
        let help = repo.sh(&format!("forge {tool} --help")).ok();
        assert!(help.contains("Examples:") && help.contains(&format!("Usage: forge {tool}")), "{help}");
        assert_eq!(repo.sh(&format!("forge help {tool}")).ok(), help);
        assert!(repo.sh(&format!("forge-{tool} --help")).ok().contains(&format!("Usage: forge-{tool}")), "{tool}");
        let page = repo.sh(&format!("forge-{tool} --generate man")).ok();
        assert!(page.contains(&format!(".TH forge-{tool} 1")), "{tool}");
        assert!(!page.contains("(1)\n"), "the page of {tool} refers to one that does not exist");
        repo.sh(&format!("forge-{tool} --generate bash | bash -n")).ok();
    }
    assert!(repo.sh("forge run --generate man").ok().contains("\\-\\-allow\\-checks"), "an option of a verb");
}

#[test]
fn both_names_of_a_tool_give_the_same_output_and_status() {
    let repo = Repo::sample();
    assert_eq!(repo.sh("forge scan | forge-parse | forge link").records(), repo.graph());
    for arguments in ["query symbol borrow", "query references nothingOfThatName", "select-checks --scope web"] {
        let [word, name] = ["forge ", "forge-"].map(|start| repo.sh(&format!("{start}{arguments}")));
        assert_eq!((word.status, word.stdout), (name.status, name.stdout));
    }
}

#[test]
fn a_mistyped_tool_and_a_launcher_on_its_own_say_what_is_wrong() {
    let repo = Repo::new(&[]);
    repo.sh("forge pakc task").fails(2, &["pakc", "pack"]);
    repo.sh("cp \"$(command -v forge-pack)\" ..; ../forge-pack task").fails(127, &["cannot start `forge`"]);
}

#[test]
fn a_workflow_may_install_select_checks_alone() {
    let repo = Repo::sample();
    let alone = repo.sh("cp \"$(command -v forge-select-checks)\" ..; ../forge-select-checks --scope web").records();
    assert!(!alone.is_empty());
    assert_eq!(alone, repo.sh("forge select-checks --scope web").records());
}

#[test]
#[ignore = "compresses the whole program"]
fn the_archive_works_with_nothing_of_the_checkout_on_the_path() {
    let (repo, script) = (Repo::sample(), project_path(".ci/release"));
    repo.sh(&format!(
        r#"strip -o ../forge "$(command -v forge)"
        archive=$(FORGE_PROGRAM=../forge '{}' ../out)
        (cd ../out; sha256sum --check --quiet ./*.sha256)
        mkdir ../local; tar -xzf "$archive" --strip-components=1 -C ../local"#,
        script.display()
    ))
    .ok();
    let installed = |command: &str| repo.sh(&format!("PATH=$PWD/../local/bin:/usr/bin:/bin; {command}"));
    assert!(installed("forge pack 'the captcha never expires'").ok().contains("Captcha.java"));
    assert_eq!(installed("forge-scan | forge-parse | forge-link").records(), repo.graph());
    for program in tools(&repo).iter().map(|tool| format!("forge-{tool}")).chain(["forge".to_owned()]) {
        let files = format!(
            "man/man1/{program}.1 bash-completion/completions/{program} zsh/site-functions/_{program} \
             fish/vendor_completions.d/{program}.fish"
        );
        installed(&format!("{program} --version; cd ../local/share; for file in {files}; do test -s $file; done")).ok();
    }
    let completed = installed(
        r#"source ../local/share/bash-completion/completions/forge
        COMP_WORDS=(forge pack --max-c) COMP_CWORD=2; _forge forge --max-c pack; echo "${COMPREPLY[@]}""#,
    );
    assert_eq!(completed.ok(), "--max-chars\n");
}
