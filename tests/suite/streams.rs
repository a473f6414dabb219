//! The three stages, and the streams between them.

use std::{fs, os::unix::fs::MetadataExt};

use crate::support::{Repo, of_type};

const STAGES: &str = "forge-scan . | forge-parse | forge-link";

#[test]
fn shards_threads_and_the_one_command_give_the_same_bytes() {
    let repo = Repo::sample();
    let whole = repo.sh(STAGES).ok();
    assert_eq!(repo.sh(&format!("export RAYON_NUM_THREADS=1; {STAGES}")).ok(), whole);
    assert_eq!(repo.sh(&format!("export RAYON_NUM_THREADS=7; {STAGES}")).ok(), whole);
    assert_eq!(repo.sh("for i in 3 1 2; do forge-scan --shard $i/3 | forge-parse; done | forge-link").ok(), whole);

    fs::write(repo.outside("map.jsonl"), whole).unwrap();
    for reader in ["forge-pack 'the captcha never expires'", "forge-query", "forge-query references Captcha.hasExpired"]
    {
        let cold = repo.sh(&format!("{reader} --no-cache")).ok();
        for source in ["", "", "--graph ../map.jsonl", "--graph - < ../map.jsonl"] {
            assert_eq!(repo.sh(&format!("{reader} {source}")).ok(), cold, "{reader} {source}");
        }
    }
}

#[test]
fn only_the_header_names_the_root() {
    let [mut first, mut second] = [Repo::sample(), Repo::sample()].map(|repo| repo.graph());
    assert_ne!(first[0]["root"].take(), second[0]["root"].take());
    assert_eq!(first, second);
}

#[test]
fn every_file_is_accounted_for_and_nothing_is_written_in_the_tree() {
    let repo = Repo::sample();
    let listing = "find . -printf '%p %T@\\n' | sort";
    let before = repo.sh(listing).ok();
    repo.sh("forge-pack captcha").ok();
    let graph = repo.graph();
    let coverage = of_type(&graph, "coverage").next().unwrap();
    let count = |field: &str| coverage[field].as_u64().unwrap() as usize;
    assert_eq!(count("found"), count("analyzed") + count("unsupported") + count("errors"));
    assert_eq!(count("found") + count("ignored"), repo.sh("find . -type f").ok().lines().count());
    assert_eq!(repo.sh(listing).ok(), before);
}

#[test]
fn a_bad_stream_exits_2_and_says_what_to_do() {
    let repo = Repo::sample();
    repo.sh("forge-scan > ../scan; forge-parse < ../scan > ../facts; forge-link < ../facts > ../graph").ok();
    repo.sh("for i in 1 2 3; do forge-scan --shard $i/3 | forge-parse > ../$i; done").ok();
    for (script, phrases) in [
        ("head -n 3 ../scan | forge-parse", &["line 3", "before its end line", "`forge-scan`"][..]),
        ("head -c -200 ../facts | forge-link", &["before its end line", "`forge-scan | forge-parse`"]),
        ("head -n -1 ../graph | forge-query --graph -", &["before its end line", "forge-link`"]),
        ("forge-link < ../scan", &["line 1", "expected a facts stream, but this is a scan stream", "forge-parse"]),
        ("forge-pack --graph ../facts task", &["expected a graph stream", "forge-link"]),
        ("forge-parse < /dev/null", &["it is empty", "`forge-scan`"]),
        ("forge-parse < README.md", &["not a header"]),
        ("sed '1s/\"version\":1/\"version\":2/' ../scan | forge-parse", &["version 2", "upgrade forge"]),
        ("sed '3s/^{/[/' ../scan | forge-parse", &["line 3"]),
        ("sed '2s|\"path\":\"|&../|' ../scan | forge-parse", &["line 2", "not a path inside"]),
        ("sed 2p ../scan | forge-parse", &["listed twice"]),
        ("sed '1s/\"parser\":\"/&0/' ../facts | forge-link", &["another build"]),
        ("sed 2d ../facts | forge-link", &["do not match the digest"]),
        ("grep -v '\"kind\":\"calls\"' ../graph | forge-query --graph -", &["do not match the digest"]),
        ("cat ../1 ../3 | forge-link", &["shard 2/3 is missing", "--shard 2/3"]),
        ("cat ../1 ../2 ../1 ../3 | forge-link", &["shard 1/3 is given twice"]),
        ("(head -n -1 ../1; cat ../2 ../3) | forge-link", &["before its end line"]),
        ("cat ../1 ../facts | forge-link", &["not of the same split"]),
        ("forge-scan --shard 1/3 web | forge-parse | cat - ../2 ../3 | forge-link", &["another tree"]),
        ("forge-scan --shard 0/3", &["I from 1 to N"]),
    ] {
        repo.sh(script).fails(2, phrases);
    }
}

#[test]
fn a_filtered_graph_answers_only_for_its_own_files() {
    let repo = Repo::sample();
    repo.sh("forge-scan | grep -v '\"path\":\"web/' | forge-parse | forge-link > ../graph").ok();
    assert!(repo.sh("head -n 1 ../graph").ok().contains("\"filtered\":true"));
    repo.sh("rm web/package.json; echo >> web/src/main.ts; forge-query --graph ../graph").ok();
    repo.sh("echo >> server/pom.xml; forge-query --graph ../graph").fails(3, &["server/pom.xml has changed"]);
}

#[test]
fn another_copy_of_the_tree_is_checked_by_hash() {
    let repo = Repo::sample();
    let copied = repo.sh("cp -r . ../copy; forge-scan | forge-parse --root ../copy | forge-link").ok();
    assert_eq!(copied, repo.sh(STAGES).ok());
    repo.sh("echo >> ../copy/README.md; forge-scan | forge-parse --root ../copy").fails(3, &["README.md has changed"]);
}

#[test]
fn a_broken_file_costs_only_itself() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(100_000), close.repeat(100_000));
    let repo = Repo::sample();
    let edges = |repo: &Repo| -> Vec<_> {
        of_type(&repo.graph(), "edge").filter(|edge| !edge.to_string().contains("broken/")).cloned().collect()
    };
    let before = edges(&repo);
    let broken = [
        ("a.ts", "export function (((".to_owned()),
        ("A.java", "class A { void f( { } ".to_owned()),
        ("A.vue", "<script>const = </script><template><p".to_owned()),
        ("deep.ts", format!("const a = {}", nested("(", ")"))),
        ("Deep.java", format!("class Deep {{ int a = {}; }}", nested("f(", ")"))),
        ("compose.yaml", nested("[", "]")),
    ];
    broken.iter().for_each(|(name, text)| repo.write(format!("broken/{name}"), text));
    assert_eq!(edges(&repo), before);
    let graph = repo.graph();
    for path in broken.map(|(name, _)| format!("broken/{name}")) {
        assert!(of_type(&graph, "diagnostic").any(|diagnostic| diagnostic["file"] == path), "{path}");
    }
    repo.sh("forge-scan | forge-parse --strict > /dev/null").fails(1, &["broken/a.ts"]);
    repo.sh(&format!("{STAGES} --strict | head -c 1")).fails(1, &["broken/A.java"]);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let run = Repo::sample().sh(&format!("{STAGES} | true"));
    assert_eq!((run.status, &*run.stderr), (0, ""));
}

#[test]
fn an_output_file_is_replaced_only_by_a_success_that_differs() {
    let repo = Repo::sample();
    let inode = |script: &str| {
        repo.sh(script);
        fs::metadata(repo.root.join("map.jsonl")).unwrap().ino()
    };
    let first = inode(&format!("{STAGES} --output map.jsonl"));
    let settled = inode(&format!("{STAGES} --output map.jsonl"));
    assert_ne!(settled, first, "the second map reports the first as skipped");
    assert_eq!(inode(&format!("{STAGES} --output map.jsonl")), settled);
    assert_eq!(inode(&format!("echo '(' > bad.ts; {STAGES} --strict --output map.jsonl")), settled);
    assert_eq!(repo.sh("rm bad.ts; forge-query --graph map.jsonl > /dev/null; ls -A | grep forge- || true").ok(), "");
}

#[test]
fn jq_filters_records_and_keeps_control_codes_off_the_terminal() {
    let repo = Repo::new(&[("a\u{1b}[2J.ts", "")]);
    assert_eq!(repo.sh("forge-scan --jq 'select(.type == \"file\").path' -r").ok(), "a\\u{1b}[2J.ts\n");
    repo.sh("forge-scan --jq '.['").fails(2, &["syntax error"]);
    repo.sh("forge-scan --jq nothing").fails(2, &["not defined: nothing"]);
    repo.sh("forge-scan --jq '.type + 1'").fails(2, &["filter failed"]);
}
