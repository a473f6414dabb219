//! How `forge-query` prints an answer: its formats, its cuts, and text that tries to be more than text.

use serde_json::Value;

use crate::support::{Repo, of_type};

const CUT_FORMATS: [&str; 5] = ["text", "json", "csv", "dot", "mermaid"];

/// Names that mean something to a terminal, a spreadsheet, a browser, Graphviz or Mermaid.
fn hostile() -> Repo {
    let name = r#"=1+1 \u001b[31m \u202e \"]; --> `x` $$x$$ </script><img src=x onerror=document.title='run'> \\"#;
    let test =
        format!("import {{ it }} from 'vitest'\nimport {{ f }} from './f'\nit(\"{name}\", () => f()) // \x1b[2J");
    Repo::new(&[
        ("f.ts", "export function f() { return fetch('/<img src=x onerror=alert(1)>') }"),
        ("@a<b>\x1b.test.ts", &test),
    ])
}

fn cursor_in(text: &str) -> Option<&str> {
    let is_cursor = |word: &&str| word.split('.').map(str::len).take(2).eq([8, 8]) && word.matches('.').count() == 2;
    text.rsplit(|letter: char| !letter.is_ascii_hexdigit() && letter != '.').find(is_cursor)
}

#[test]
fn every_format_names_the_snapshot_and_its_freshness() {
    let repo = Repo::sample();
    let snapshot = repo.graph()[0]["snapshotId"].as_str().unwrap().to_owned();
    for format in CUT_FORMATS.into_iter().chain(["html"]) {
        let text = repo.sh(&format!("forge-query impact daysLeft --no-cache --format {format}")).ok();
        assert_eq!(text.contains(&snapshot), format.contains("json") || format == "csv", "{text}");
        assert!(text.contains(&snapshot[..13]) && text.contains("current") && text.contains("describeDue"), "{text}");
    }
}

#[test]
fn text_reads_well() {
    let script = "for q in overview 'symbol CaptchaService' 'references daysLeft --source' 'calls LoanService.borrow' \
        'dependencies api/tools.ts' 'impact ShelfCatalog.search' 'trace /loans LoanService' 'tests daysLeft' \
        'routes captchas' 'infrastructure server'; do \
        echo \"\\$ forge-query $q\"; forge-query $q --format text | grep -v '^repo:'; done";
    insta::assert_snapshot!(Repo::sample().sh(script).ok());
}

#[test]
fn colours_are_for_terminals() {
    let repo = Repo::sample();
    let has_colors = |variables: &str| repo.sh(&format!("{variables} forge-query --format text")).ok().contains('\x1b');
    assert_eq!(["", "CLICOLOR_FORCE=1", "CLICOLOR_FORCE=1 NO_COLOR=1"].map(has_colors), [false, true, false]);
}

#[test]
fn cursors_lead_through_every_item_once() {
    let repo = Repo::sample();
    let whole = repo.sh("forge-query routes").records();
    for cut in ["--limit 4", "--max-chars 2500"] {
        let (mut items, mut cursor) = (Vec::<Value>::new(), String::new());
        loop {
            let page = repo.sh(&format!("forge-query routes {cut} {cursor}")).records();
            items.extend(of_type(&page, "node").cloned());
            let Some(more) = of_type(&page, "more").next() else { break };
            assert_eq!(more["omitted"], whole.len() - 1 - items.len());
            cursor = format!("--cursor {}", more["cursor"]);
        }
        assert!(!cursor.is_empty());
        assert_eq!(items, whole[1..]);
    }
}

#[test]
fn a_cursor_holds_for_one_query_and_snapshot() {
    let repo = Repo::sample();
    let cursor = repo.sh("forge-query routes --limit 1").records()[2]["cursor"].to_string();
    repo.sh(&format!("forge-query routes tools --cursor {cursor}")).fails(2, &["another query"]);
    repo.sh("forge-query routes --cursor 7").fails(2, &["start again"]);
    repo.write("new.ts", "");
    repo.sh(&format!("forge-query routes --cursor {cursor}")).fails(3, &["another snapshot"]);
}

#[test]
fn no_format_exceeds_its_size() {
    let repo = Repo::sample();
    for format in CUT_FORMATS {
        let command = format!("forge-query routes --source --format {format}");
        let whole = repo.sh(&format!("{command} --limit 1000")).ok();
        let size = whole.chars().count();
        for max_chars in [size * 5 / 10, size * 7 / 10, size - 1] {
            let text = repo.sh(&format!("{command} --max-chars {max_chars}")).ok();
            assert!(text.chars().count() <= max_chars && cursor_in(&text).is_some(), "{format} {max_chars}: {text}");
        }
        assert_eq!(repo.sh(&format!("{command} --max-chars {size}")).ok(), whole);
        repo.sh(&format!("{command} --max-chars 20")).fails(2, &["allow at least"]);
    }
    repo.sh("forge-query --format html --max-chars 99999").fails(2, &["never cut"]);
}

#[test]
fn source_that_is_too_long_loses_its_end() {
    let repo = Repo::new(&[("a.ts", &format!("export function long() {{\n{}}}", "  console.log('é')\n".repeat(500)))]);
    let text = repo.sh("forge-query symbol long --source --max-chars 2000").ok();
    assert!((1500..=2000).contains(&text.chars().count()));
    let source = &serde_json::from_str::<Value>(text.lines().nth(1).unwrap()).unwrap()["source"];
    assert_eq!(source["text"].as_str().unwrap().lines().count() as u64 + source["omittedLines"].as_u64().unwrap(), 502);
}

#[test]
fn text_from_a_repository_stays_text() {
    let repo = hostile();
    let print = |format: &str| {
        let text = repo.sh(&format!("forge-query tests f --source --format {format}")).ok();
        assert!(text.contains("onerror") && !text.contains(['\x1b', '\u{202e}']), "{format}: {text}");
        text
    };
    print("text");

    let table = print("csv");
    assert!(table.contains(",\"'=1+1") && table.contains(",'@a<b>"), "{table}");
    assert!(![",=", ",\"=", ",@", ",\"@"].iter().any(|start| table.contains(start)), "{table}");

    let has_one_label = |line: &str| line.matches('"').count() == 2;
    let dot = print("dot").replace(r"\\", "").replace(r#"\""#, "");
    assert!(dot.lines().filter(|line| line.contains("label")).all(has_one_label), "{dot}");
    let mermaid = print("mermaid").replace("<br>", "");
    assert!(mermaid.lines().skip(2).all(has_one_label) && !mermaid.contains(['<', '`']), "{mermaid}");
    assert!(!mermaid.contains("#36;#36;"), "{mermaid}");

    let page = print("html");
    assert!(!page.contains("<img") && page.matches("</script>").count() == 4);
}
