//! The built-in tools, once a call is approved.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{assert_gone, call, calling, command, converse, create, patch, read, script, shell};
use crate::{
    model::{Model, Reply},
    support::{Repo, seeded},
};

fn edits(edits: Value) -> (&'static str, Value) {
    ("apply_patch", json!({"edits": edits}))
}

#[test]
fn mistakes_go_back_to_the_model_and_do_not_fail_the_run() {
    let repo = Repo::new(&[("binary", "a\0b"), ("directory/a", "one\n")]);
    repo.sh("mkfifo pipe").ok();
    let calls = [
        ("teleport", "{}", "the tools are list_files, read_file"),
        ("read_file", "{\"path\": ", "not JSON"),
        ("read_file", "[\"a\"]", "expected an object"),
        ("read_file", "{}", "missing field `path`"),
        ("read_file", r#"{"path": "a", "lines": 3}"#, "unknown field `lines`"),
        ("apply_patch", r#"{"edits": [{"path": 1}]}"#, "edits[0].path: invalid type"),
        ("read_file", r#"{"path": "missing"}"#, "No such file"),
        ("read_file", r#"{"path": "a\u0000b"}"#, "cannot read"),
        ("read_file", r#"{"path": "binary"}"#, "binary"),
        ("read_file", r#"{"path": "directory"}"#, "is a directory"),
        ("read_file", r#"{"path": "pipe"}"#, "not a regular file"),
        ("read_file", r#"{"path": "directory/a", "offset": 2}"#, "only 1 lines"),
        ("list_files", r#"{"path": "missing"}"#, "No such file"),
        ("list_files", r#"{"glob": "a{"}"#, "not a pattern"),
        ("search", r#"{"pattern": "f("}"#, "literal"),
        ("create_file", r#"{"path": "directory/a", "content": ""}"#, "exists already"),
        ("create_file", r#"{"path": "directory/a/b", "content": ""}"#, "cannot write"),
        ("run_command", r#"{"program": "ls -l"}"#, "give the arguments in `args`"),
        ("run_command", r#"{"program": "ls", "cwd": "binary"}"#, "not a directory"),
    ];
    let reply = calls.iter().fold(Reply::text(""), |reply, (tool, arguments, _)| reply.and_call(tool, arguments));
    let outcome = converse(&repo, "--allow write,process", [reply, Reply::text("done")]).ends(0);
    outcome.tells(&calls.map(|(_, _, phrase)| phrase));
    assert_eq!(outcome.each("tool.failed", "result"), json!(outcome.results()));
    assert_eq!(outcome.decisions().len(), calls.len() - 6);
}

#[test]
fn the_tools_are_offered_in_plain_json_schema() {
    let outcome = converse(&Repo::new(&[]), "", [Reply::text("done")]).ends(0);
    let names = ["list_files", "read_file", "search", "create_file", "apply_patch", "run_command", "subagent"];
    assert_eq!(outcome.offered(0), names);
    let tools = &outcome.requests[0].body["tools"];
    assert!(
        ["$ref", "$schema", "null", "\"format\"", "\"title\""].iter().all(|word| !tools.to_string().contains(word))
    );
    let edit = &tools[4]["function"]["parameters"]["properties"]["edits"]["items"];
    assert_eq!((&edit["required"], &edit["properties"]["old_text"]["type"]), (&json!(["path"]), &json!("string")));
}

#[test]
fn a_file_is_read_in_pages_that_say_where_to_go_on() {
    let long: String = (1..=500).map(|number| format!("line {number}\n")).collect();
    let repo = Repo::new(&[("long", &long), ("windows", "\u{feff}a\r\nb"), ("empty", ""), ("wide", &"é".repeat(900))]);
    let page = ("read_file", json!({"path": "long", "offset": 499, "limit": 1}));
    let outcome =
        call(&repo, "--max-result-bytes 600", &[page, read("windows"), read("empty"), read("long"), read("wide")]);
    let results = outcome.results();
    let page = "499\tline 499\n[cut: the file has 500 lines; go on with offset 500]\n";
    assert_eq!(results[..3], [page, "1\ta\n2\tb\n", "[the file is empty]"]);
    assert!(results[3].ends_with(&format!("go on with offset {}]\n", results[3].lines().count())));
    assert!(results[4].contains("[cut: ") && results.iter().all(|result| result.len() <= 600));
    assert_eq!(outcome.each("file.read", "chars"), results.iter().map(|it| it.chars().count()).collect::<Value>());
}

#[test]
fn listing_and_search_follow_what_git_ignores() {
    let repo = Repo::new(&[
        (".git/config", "find me"),
        (".gitignore", "build/\n"),
        ("src/build/out.ts", "find me"),
        ("src/a.ts", "one\r\nFind me\r\n"),
        ("src/b.bin", "find me\0"),
        ("src/x/y/c.vue", "f(find me)"),
    ]);
    let (list, search) = (|arguments| ("list_files", arguments), |arguments| ("search", arguments));
    let cases = [
        (list(json!({"path": null})), ".gitignore\nsrc/\nsrc/a.ts\nsrc/b.bin\nsrc/x/\nsrc/x/y/"),
        (list(json!({"path": "src", "depth": 1})), "src/a.ts\nsrc/b.bin\nsrc/x/"),
        (list(json!({"glob": "*.{ts,vue}"})), "src/a.ts\nsrc/x/y/c.vue"),
        (list(json!({"path": "src", "glob": "x/**/*.vue"})), "src/x/y/c.vue"),
        (list(json!({"path": "src/build"})), "src/build/out.ts"),
        (search(json!({"pattern": "find me"})), "src/x/y/c.vue:1:f(find me)"),
        (search(json!({"pattern": "^find me$", "ignore_case": true})), "src/a.ts:2:Find me"),
        (search(json!({"pattern": "f(", "literal": true, "path": "src/x/y/c.vue"})), "src/x/y/c.vue:1:f(find me)"),
        (search(json!({"pattern": "me", "glob": "./src/*.ts"})), "src/a.ts:2:Find me"),
    ];
    assert_eq!(
        call(&repo, "", &cases.clone().map(|(call, _)| call)).ends(0).results(),
        cases.map(|(_, result)| result)
    );
}

#[test]
fn listing_and_search_are_bounded() {
    let repo = Repo::new(&[("many", &"hit\n".repeat(300)), ("wide", &format!("{0}needle{0}", "é".repeat(5000)))]);
    repo.sh("mkdir d; cd d; seq 1100 | xargs touch").ok();
    let calls =
        [("list_files", json!({})), ("search", json!({"pattern": "hit"})), ("search", json!({"query": "needle"}))];
    let outcome = call(&repo, "", &calls);
    outcome.tells(&["[cut: ", "[cut: ", "éneedleé"]);
    assert_eq!(outcome.results().iter().map(|result| result.lines().count()).collect::<Vec<_>>(), [1001, 201, 1]);
    assert!(outcome.results()[2].len() < 400);
}

#[test]
fn an_edit_changes_only_what_it_quotes() {
    let cases = [
        ("a\nb\nc", "b", "B", "a\nB\nc"),
        ("a\r\nb\r\nc\r\n", "a\nb\n", "x\ny\nz\n", "x\r\ny\r\nz\r\nc\r\n"),
        ("a\r\nb\r\n", "a\r\nb", "x\r\ny", "x\r\ny\r\n"),
        ("a\r\nb", "\nb", "\nx\ny", "a\r\nx\r\ny"),
        ("a\r\nb", "b", "x\ny", "a\r\nx\r\ny"),
        ("a\nb\r\nc\nd\r\n", "c", "x\ny", "a\nb\r\nx\ny\nd\r\n"),
        ("\u{feff}a\r\nb\r\n", "a", "x\ny", "\u{feff}x\r\ny\r\nb\r\n"),
        ("\u{feff}a\n", "\u{feff}a", "b", "\u{feff}b\n"),
        ("a  \nb\t\nc \n", "a\nb\n", "x\n", "x\nc \n"),
        ("a \r\nb \r\nc\r\n", "a\nb\n", "", "c\r\n"),
        ("a \nb \nc\n", "a\nb\n", "\n", "\nc\n"),
        ("a\nb", "b\n", "x\n", "a\nx\n"),
        ("$1 \\n", "$1", "$0", "$0 \\n"),
        ("", "", "first", "first"),
    ];
    let repo = Repo::new(&[]);
    let prepare = |(number, (content, old, new, _)): (usize, &(&str, &str, &str, &str))| {
        repo.write(number.to_string(), content);
        patch(&number.to_string(), old, new)
    };
    call(&repo, "--allow write", &cases.iter().enumerate().map(prepare).collect::<Vec<_>>()).ends(0);
    for (number, case) in cases.iter().enumerate() {
        assert_eq!(repo.read(&number.to_string()), case.3, "{case:?}");
    }
}

#[test]
fn an_edit_of_a_windows_file_equals_that_of_its_unix_twin() {
    let case = ("[aé \n]{0,12}", "[aé \n]{0,4}", "[aé \n]{0,12}", "[bé \n]{0,6}");
    seeded(2, prop::collection::vec(case, 80), |cases| {
        let (repo, mut calls) = (Repo::new(&[]), Vec::new());
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for (number, (before, old, after, new)) in cases.iter().enumerate() {
            let (old, content) = (format!("{old}!"), format!("{before}{old}!{after}\n"));
            repo.write(format!("{number}"), windows(&content));
            calls.push(patch(&format!("{number}"), &old, new));
        }
        call(&repo, "--allow write", &calls).ends(0);
        for (number, (before, _, after, new)) in cases.iter().enumerate() {
            assert_eq!(repo.read(&format!("{number}")), windows(&format!("{before}{new}{after}\n")));
        }
    });
}

#[test]
fn a_failed_edit_says_how_to_succeed() {
    let repo = Repo::new(&[("a", "fn one() {\n\treturn 1;\n}\nfn two() {\n\treturn 1;\n}\naaa\n"), ("fixed", "a")]);
    repo.sh(r"printf 'caf\351' > latin; chmod a-w fixed; ln -s a link").ok();
    let cases = [
        (patch("a", "return 1;", "x"), "occurs 2 times (lines 2, 5)"),
        (patch("a", "aa", "x"), "occurs 2 times"),
        (
            patch("a", "fn two() {\n    return 1;", "x"),
            "indentation. From line 4 the file has:\nfn two() {\n\treturn 1;",
        ),
        (patch("a", "};\nfn two() {\n\treturn 2;", "x"), "From line 3 the file has:\n}\nfn two() {\n\treturn 1;"),
        (patch("a", "1\tfn one() {", "x"), "without the line numbers"),
        (patch("a", "", "x"), "`old_text` is needed"),
        (patch("a", "one", "one"), "changes nothing"),
        (patch("missing", "a", "b"), "no such file"),
        (patch("latin", "caf", "x"), "not UTF-8"),
        (patch("fixed", "a", "b"), "read-only"),
        (edits(json!([{"path": "a", "old_text": "one"}])), "no `new_text`"),
        (edits(json!([{"path": "a", "old_text": "one", "delete": true}])), "removes the whole file"),
        (edits(json!([{"path": "link", "delete": true}])), "is a link"),
    ];
    let outcome = call(&repo, "--allow write", &cases.clone().map(|(call, _)| call)).ends(0);
    outcome.tells(&cases.map(|(_, phrase)| phrase));
    assert_eq!(outcome.each("file.changed", "path"), json!([]));
}

#[test]
fn a_patch_is_applied_whole_or_not_at_all() {
    let repo = Repo::new(&[("run", "a a"), ("gone", "old"), ("whole", "old")]);
    repo.sh("chmod 750 run").ok();
    let state = || repo.sh("find . -type f -exec cksum {} + -o -print | sort; ls -l run | cut -c 1-10").ok();
    let good = json!([
        {"path": "run", "old_text": "a", "new_text": "b", "replace_all": true},
        {"file_path": "./run", "old_string": "b b", "new_string": "c"},
        {"path": "gone", "delete": true},
        {"path": "new/deep/file", "new_text": "new"},
        {"path": "whole", "delete": true},
        {"path": "whole", "new_text": "new"},
    ]);
    let before = state();
    // These fail in memory, while new content is written, and at the last rename.
    for (path, old) in [("run", "absent"), ("gone/file", ""), ("new/deep", "")] {
        let bad =
            good.as_array().unwrap().iter().cloned().chain([json!({"path": path, "old_text": old, "new_text": ""})]);
        call(&repo, "--allow write", &[edits(bad.collect())]).tells(&["no file was changed"]);
        assert_eq!(state(), before);
    }
    let large = edits(json!([{"path": "gone", "delete": true}, {"path": "new/large", "new_text": "x".repeat(5000)}]));
    script(&repo, &Model::scripted(calling(&[large])), "ulimit -f 1; forge-agent --allow write").tells(&["too large"]);
    assert_eq!(state(), before);
    let outcome = call(&repo, "--allow write", &[edits(good), create("plain")]).ends(0);
    assert_eq!(
        outcome.each("file.changed", "change"),
        json!(["modified", "deleted", "created", "modified", "created"])
    );
    let after = repo.sh("ls -A; cat run whole new/deep/file; ls -l run | cut -c 1-10").ok();
    assert_eq!(after, "new\nplain\nrun\nwhole\ncnewnew-rwxr-x---\n");
}

#[test]
fn a_command_has_no_shell_and_leaves_nothing_running() {
    let repo = Repo::new(&[("sub/a", "")]);
    let calls = [
        command("echo", &["$HOME", "*", "; ls"]),
        ("run_command", json!({"program": "ls", "cwd": "sub"})),
        shell("cat; echo out; echo error >&2; exit 7"),
        shell("sleep 600 & echo $! > left"),
        command("seq", &["100000"]),
    ];
    let outcome = call(&repo, "--allow process --max-result-bytes 1000", &calls).ends(0);
    outcome.tells(&["status 0\n$HOME * ; ls\n", "status 0\na\n", "status 7\nout\nerror\n", "was stopped", "\n1\n2\n"]);
    let long = outcome.results()[4];
    assert!(long.len() <= 1000 && long.matches("left out").count() == 1 && long.ends_with("\n100000\n"), "{long}");
    assert_gone(&repo, "left");
}
