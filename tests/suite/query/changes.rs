//! `forge query changes`: what a diff does.

use serde_json::Value;

use crate::support::{Repo, of_type};

const CONTROLLER: &str = "api/src/main/java/Orders.java";

fn shop() -> Repo {
    let controller = "import org.springframework.web.bind.annotation.*;
@RestController @RequestMapping(Paths.ORDERS)
class Orders {
  @GetMapping(\"/open\")
  int open() { return new Till().total(); }
  @PutMapping(\"/close\")
  void close() {}
}";
    let till = "class Till {\n  int total() { return 1; }\n  int spare() { return 2; }\n}";
    let repo = Repo::new(&[
        ("api/pom.xml", "<project><groupId>g</groupId><artifactId>api</artifactId></project>"),
        ("api/src/main/resources/application.yml", "server:\n  port: 8080\n"),
        ("api/src/main/java/Paths.java", "class Paths {\n  static final String ORDERS = \"/orders\";\n}"),
        ("api/src/main/java/Till.java", till),
        (CONTROLLER, controller),
        (
            "api/src/test/java/TillTest.java",
            "class TillTest { @org.junit.Test public void adds() { new Till().total(); } }",
        ),
        ("web/package.json", "{}"),
        (
            "web/api.ts",
            "export const open = () => fetch('/orders/open');
export const close = () => fetch('/orders/close', { method: 'PUT' });
export const never = () => fetch('/orders/never');",
        ),
    ]);
    repo.commit("Start");
    repo
}

/// Each record of the review after an edit, apart from the first, and the exit status of `--check`.
fn review(repo: &Repo, edit: &str) -> (Vec<String>, i32) {
    let run =
        repo.sh(&format!("git reset -q --hard; git clean -qfd; {edit}; forge query changes --since HEAD --check"));
    let line = |text| {
        let record: Value = serde_json::from_str(text).unwrap();
        ["type", "change", "name"].iter().filter_map(|field| record[field].as_str()).collect::<Vec<_>>().join(" ")
    };
    (run.stdout.lines().skip(1).map(line).collect(), run.status)
}

#[test]
fn a_request_is_broken_only_if_it_had_a_handler() {
    let repo = shop();
    let (both, close) = (["GET /orders/open", "PUT /orders/close"], ["PUT /orders/close"]);
    let cases: [(&str, &[&str]); 8] = [
        (&format!("sed -i /PutMapping/d {CONTROLLER}"), &close),
        (&format!("sed -i s/PutMapping/PostMapping/ {CONTROLLER}"), &close),
        (&format!("rm {CONTROLLER}"), &both),
        ("sed -i s,/orders,/bills, api/src/main/java/Paths.java", &both),
        ("sed -i s,/close,/shut, web/api.ts", &["PUT /orders/shut"]),
        (&format!("sed -i s,/close,/shut, web/api.ts {CONTROLLER}"), &[]),
        (&format!("sed s/Orders/Bills/ {CONTROLLER} > api/src/main/java/Bills.java; rm {CONTROLLER}"), &[]),
        ("mv web/api.ts web/client.ts", &[]),
    ];
    for (edit, expected) in cases {
        let (lines, status) = review(&repo, edit);
        let broken: Vec<&str> = lines.iter().filter_map(|line| line.strip_prefix("broken-request ")).collect();
        assert_eq!((&broken[..], status), (expected, i32::from(!expected.is_empty())), "{edit}");
    }
    let (lines, _) = review(&repo, &format!("sed -i s/PutMapping/PostMapping/ {CONTROLLER}"));
    assert_eq!(lines[1..3], ["route method-changed POST /orders/close", "declaration changed Orders.close"]);
}

#[test]
fn a_review_names_what_changed_and_what_that_reaches() {
    let repo = shop();
    let expected = [
        "declaration changed Till.total",
        "declaration changed Till.spare",
        "reached GET /orders/open",
        "reached adds",
        "untested Till.spare",
    ];
    assert_eq!(review(&repo, "sed -i 's/return /return -/' api/src/main/java/Till.java").0, expected);
    assert_eq!(review(&repo, "sed -i 's,return ,/* Just. */\\n return ,' api/src/main/java/Till.java").0, [""; 0]);
    let cut =
        repo.sh("sed -i 's/return /return -/' api/src/main/java/Till.java; forge query changes --since HEAD --limit 1");
    assert_eq!(of_type(&cut.records(), "more").next().unwrap()["omitted"], 1);
}

#[test]
fn names_stay_text_in_markdown() {
    let repo = shop();
    repo.write("web/a.test.ts", "it('``@all <img> [x](y)', () => {});");
    let text = repo.sh("forge query changes --since HEAD --format markdown").ok();
    assert!(text.contains("- added ``` ``@all <img> [x](y) ```  `web/a.test.ts:1`\n"), "{text}");
}

#[test]
fn options_that_do_not_fit_are_refused() {
    let repo = shop();
    repo.sh("forge query changes").fails(2, &["since"]);
    repo.sh("forge query changes --since nowhere").fails(2, &["nowhere"]);
    repo.sh("forge query changes --since HEAD --format csv").fails(2, &["markdown"]);
    repo.sh("forge query routes --since HEAD").fails(2, &["changes"]);
    repo.sh("forge query routes --format markdown").fails(2, &["changes"]);
}
