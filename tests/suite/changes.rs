//! What `--since` reads from Git. Each changed path is seen through a check whose `files` name only that path.

use serde_json::json;

use crate::support::Repo;

const FILES: [&str; 8] = ["aa.ts", "bb.ts", "cc.ts", "deep/dd.ts", "deep/ee.ts", "logo.png", "module/ff.ts", "new.ts"];

/// A committed tree with the root in `directory`, and a branch `work` checked out.
fn repository(directory: &str) -> Repo {
    let checks =
        FILES.map(|path| json!({"id": path.replace('/', "-"), "component": "all", "argv": [path], "files": [path]}));
    let manifest = json!({"forgeProtocol": "2.0", "kind": "repository", "checks": checks,
        "components": [{"id": "all", "root": ".", "adapters": ["typescript"]}]});
    let repo = Repo::new(&[(".gitignore", "*.log\n.env\n")]);
    repo.write(format!("{directory}/forge.manifest.json"), manifest.to_string());
    FILES[..6].iter().for_each(|path| repo.write(format!("{directory}/{path}"), "export {};\n"));
    repo.commit("Start");
    repo.sh("git switch -qc work").ok();
    repo
}

fn changed(repo: &Repo, script: &str) -> String {
    let script = format!("{script}\nforge-select-checks --since main -r --jq '.argv[0] // empty'");
    repo.sh(&script).ok().lines().collect::<Vec<_>>().join(" ")
}

#[test]
fn every_kind_of_change_counts_and_nothing_else() {
    let cases = [
        ("", ""),
        ("touch aa.ts; echo x > build.log; echo x > .env; mkdir node_modules; echo x > node_modules/x.js", ""),
        (
            "echo 1 >> aa.ts; git commit -qam a; echo 1 >> bb.ts; git add bb.ts; echo 1 >> cc.ts; touch new.ts",
            "aa.ts bb.ts cc.ts new.ts",
        ),
        ("echo 'export[];;' > aa.ts", "aa.ts"),
        ("cp -p aa.ts ../old; echo 'export[];;' > aa.ts; touch -r ../old aa.ts", "aa.ts"),
        ("rm aa.ts; git rm -q deep/dd.ts", "aa.ts deep/dd.ts"),
        ("git mv deep/ee.ts new.ts; git commit -qm move", "deep/ee.ts new.ts"),
        ("rm -r deep; git commit -qam gone", "deep/dd.ts deep/ee.ts"),
        ("echo 1 >> logo.png; chmod +x bb.ts; ln -sf aa.ts cc.ts", "bb.ts cc.ts logo.png"),
        ("echo 1 >> aa.ts; git commit -qam a; git revert --no-edit HEAD > /dev/null", ""),
        ("git switch -q main; echo 1 >> aa.ts; git commit -qam a; git switch -q work; echo 1 >> bb.ts", "bb.ts"),
        ("git update-index --assume-unchanged aa.ts; echo 1 >> aa.ts", "aa.ts"),
        ("git config core.autocrlf true; rm aa.ts; git checkout -q aa.ts; touch aa.ts", ""),
        ("git sparse-checkout set --sparse-index other; echo 1 >> aa.ts", "aa.ts"),
        ("git update-index --split-index; echo 1 >> aa.ts; git add aa.ts", "aa.ts"),
        ("git worktree add -q ../other; cd ../other; touch x.log; echo 1 >> cc.ts", "cc.ts"),
        ("echo new.ts >> .git/info/exclude; touch new.ts", ""),
        ("forge-select-checks --component all > checks.jsonl; touch next.json", ""),
    ];
    for (script, expected) in cases {
        assert_eq!(changed(&repository("."), script), expected, "{script}");
    }
}

#[test]
fn an_unmapped_lockfile_counts() {
    assert_eq!(changed(&repository("."), "echo {} > package-lock.json"), FILES.join(" "));
}

#[test]
fn a_submodule_counts_by_its_own_files() {
    let repo = repository(".");
    let add = "git init -q ../source; (cd ../source; echo 1 > ff.ts; git add .; git commit -qm f)
        git switch -q main; git -c protocol.file.allow=always submodule -q add ../source module; git commit -qm add
        git switch -qC work";
    assert_eq!(changed(&repo, add), "");
    assert_eq!(changed(&repo, "echo 2 > module/ff.ts"), "module/ff.ts");
    assert_eq!(changed(&repo, "git -C module commit -qam f; git commit -qam move"), "module/ff.ts");
    assert_eq!(changed(&repo, "git submodule -q deinit -f module"), FILES.join(" "));
}

#[test]
fn a_root_below_the_top_sees_its_own_files_and_the_settings_above() {
    let repo = repository("apps/shop");
    assert_eq!(
        changed(&repo, "touch bb.ts apps/cc.ts; cd apps/shop; echo 1 >> aa.ts; touch new.ts x.log"),
        "aa.ts new.ts"
    );
    assert_eq!(changed(&repo, "touch pnpm-lock.yaml; cd apps/shop"), FILES.join(" "));
}

#[test]
fn no_configured_program_is_run() {
    let repo = repository(".");
    let script = "echo '* filter=mark diff=mark' > .git/info/attributes
        for key in filter.mark.clean filter.mark.process diff.mark.textconv core.fsmonitor; do
          git config $key 'touch ../ran'
        done
        touch bb.ts; echo 1 >> aa.ts";
    assert_eq!(changed(&repo, script), "aa.ts");
    assert!(!repo.outside("ran").exists());
}

#[test]
fn a_base_that_cannot_be_found_says_what_to_do() {
    let repo = repository(".");
    repo.sh("forge-select-checks --since nowhere").fails(2, &["nowhere", "git fetch"]);
    let shallow = "for n in 1 2; do git commit -q --allow-empty -m $n; done
        git clone -q --depth 1 --no-single-branch file://$PWD ../shallow
        forge-select-checks --root ../shallow --since origin/main";
    repo.sh(shallow).fails(2, &["no merge base", "git fetch --unshallow", "fetch-depth: 0"]);
    repo.sh("git checkout -q --orphan apart; git commit -qm b; forge-select-checks --since main")
        .fails(2, &["no merge base"]);
    Repo::new(&[("aa.ts", "")])
        .sh("forge-select-checks --since main")
        .fails(2, &["not in a Git work tree", "--changed"]);
}
