//! What `--since` reads from Git. Each changed path is seen through a check whose `files` name only that path.

use serde_json::json;

use crate::support::Repo;

const FILES: [&str; 8] = ["a.ts", "b.ts", "c.ts", "deep/d.ts", "deep/e.ts", "logo.png", "module/f.ts", "new.ts"];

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
        ("touch a.ts; echo x > build.log; echo x > .env; mkdir node_modules; echo x > node_modules/x.js", ""),
        (
            "echo 1 >> a.ts; git commit -qam a; echo 1 >> b.ts; git add b.ts; echo 1 >> c.ts; touch new.ts",
            "a.ts b.ts c.ts new.ts",
        ),
        ("echo 'export[];;' > a.ts", "a.ts"),
        ("cp -p a.ts ../old; echo 'export[];;' > a.ts; touch -r ../old a.ts", "a.ts"),
        ("rm a.ts; git rm -q deep/d.ts", "a.ts deep/d.ts"),
        ("git mv deep/e.ts new.ts; git commit -qm move", "deep/e.ts new.ts"),
        ("rm -r deep; git commit -qam gone", "deep/d.ts deep/e.ts"),
        ("echo 1 >> logo.png; chmod +x b.ts; ln -sf a.ts c.ts", "b.ts c.ts logo.png"),
        ("echo 1 >> a.ts; git commit -qam a; git revert --no-edit HEAD > /dev/null", ""),
        ("git switch -q main; echo 1 >> a.ts; git commit -qam a; git switch -q work; echo 1 >> b.ts", "b.ts"),
        ("git update-index --assume-unchanged a.ts; echo 1 >> a.ts", "a.ts"),
        ("git config core.autocrlf true; rm a.ts; git checkout -q a.ts; touch a.ts", ""),
        ("git sparse-checkout set --sparse-index other; echo 1 >> a.ts", "a.ts"),
        ("git update-index --split-index; echo 1 >> a.ts; git add a.ts", "a.ts"),
        ("git worktree add -q ../other; cd ../other; touch x.log; echo 1 >> c.ts", "c.ts"),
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
    let add = "git init -q ../source; (cd ../source; echo 1 > f.ts; git add .; git commit -qm f)
        git switch -q main; git -c protocol.file.allow=always submodule -q add ../source module; git commit -qm add
        git switch -qC work";
    assert_eq!(changed(&repo, add), "");
    assert_eq!(changed(&repo, "echo 2 > module/f.ts"), "module/f.ts");
    assert_eq!(changed(&repo, "git -C module commit -qam f; git commit -qam move"), "module/f.ts");
    assert_eq!(changed(&repo, "git submodule -q deinit -f module"), FILES.join(" "));
}

#[test]
fn a_root_below_the_top_sees_its_own_files_and_the_settings_above() {
    let repo = repository("apps/shop");
    assert_eq!(changed(&repo, "touch b.ts apps/c.ts; cd apps/shop; echo 1 >> a.ts; touch new.ts x.log"), "a.ts new.ts");
    assert_eq!(changed(&repo, "touch pnpm-lock.yaml; cd apps/shop"), FILES.join(" "));
}

#[test]
fn no_configured_program_is_run() {
    let repo = repository(".");
    let script = "echo '* filter=mark diff=mark' > .git/info/attributes
        for key in filter.mark.clean filter.mark.process diff.mark.textconv core.fsmonitor; do
          git config $key 'touch ../ran'
        done
        touch b.ts; echo 1 >> a.ts";
    assert_eq!(changed(&repo, script), "a.ts");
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
    Repo::new(&[("a.ts", "")])
        .sh("forge-select-checks --since main")
        .fails(2, &["not in a Git work tree", "--changed"]);
}
