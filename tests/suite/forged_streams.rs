//! Streams that were changed and then given a right digest, as another program or a fuzzer may write them.

use forge_records::digest::Hash;

use crate::support::{Repo, Run};

/// Edits the records of a stream with `sed`, mends its end line, and gives it to `reader`.
fn forged(writer: &str, edit: &str, reader: &str) -> Run {
    let repo = Repo::new(&[("a.ts", "export class A { m() { f() } }\nfunction f() {}"), ("b.ts", "")]);
    let records = repo.sh(&format!("{writer} > ../stream; sed '1d; $d' ../stream | sed -E '{edit}'")).ok();
    let end = serde_json::json!({"type": "end", "records": 0, "digest": Hash::of(records.as_bytes()).digest()});
    repo.write("../rest", format!("{records}{end}\n"));
    repo.sh(&format!("head -n 1 ../stream | cat - ../rest | {reader}"))
}

#[test]
fn a_graph_that_does_not_hold_together_is_refused() {
    let ask = |edit| forged("forge-scan | forge-parse | forge-link", edit, "forge-query --graph - impact f");
    assert!(ask("").ok().contains("A.m"));
    for (edit, phrase) in [
        (r#"s/"from":"a.ts#A","to":"a.ts#A.m"/"from":"a.ts#A.m","to":"a.ts#A.m"/"#, "contains itself"),
        (r#"s/"from":"a.ts","to":"a.ts#A"/"from":"a.ts#A.m","to":"a.ts#A"/"#, "contains itself"),
        (r#"s/"kind":"calls"/"kind":"contains"/"#, "contained twice"),
        (r#"s/"(path|file)":"a.ts"/"\1":"c.ts"/"#, "order of their paths"),
        (r#"/"id":"a.ts",/d"#, "nodes of the files must come first"),
        (r#"s/("id":"a.ts","kind":)"file"/\1"symbol"/"#, "nodes of the files must come first"),
        (r#"s/("id":"a.ts#f","kind":)"symbol"/\1"file"/"#, "nodes of the files must come first"),
        (r#"s/a.ts#f/b.ts#f/"#, "not of the node's file"),
    ] {
        ask(edit).fails(2, &[phrase]);
    }
}

#[test]
fn facts_that_no_parser_made_are_refused() {
    for (edit, phrase) in [
        (r#"s/"parent":0/"parent":99/"#, "exactly as `forge parse` wrote them"),
        (r#"s/"starts":\[0,0,/"starts":[0,99,/"#, "exactly as `forge parse` wrote them"),
        (r#"s|"path":"b.ts"|"path":"../b.ts"|"#, "not a path inside"),
        (r#"s|"path":"b.ts"|"path":"a.ts"|"#, "listed twice"),
    ] {
        forged("forge-scan | forge-parse", edit, "forge-link").fails(2, &[phrase]);
    }
}
