//! An answer says that there is no use only when nothing that the map does not follow could hold one.

use serde_json::Value;

use super::ask;
use crate::support::{Repo, of_type};

const PROMISE: &str = "No unresolved use might belong";

/// Every verb that follows uses must doubt, and `references` must name the file to look at.
#[track_caller]
fn doubted(files: &[(&str, &str)], target: &str, place: &str) {
    let repo = Repo::new(files);
    let records = ask(&repo, &format!("references '{target}'"));
    let summary = records[0]["summary"].as_str().unwrap();
    assert!(!summary.contains(PROMISE) && !summary.contains("No references"), "{summary}");
    let is_there = |record: &Value| match record["type"].as_str().unwrap() {
        "lead" => record["file"] == place,
        "unresolved" => record["from"].as_str().unwrap().split('#').next() == Some(place),
        _ => false,
    };
    assert!(records.iter().any(is_there), "{records:?}");
    assert!(records[0]["unresolved"].as_u64() > Some(0), "{summary}");
    for verb in ["impact", "tests"] {
        let answer = &ask(&repo, &format!("{verb} '{target}'"))[0];
        assert!(answer["total"] != 0 || answer["unresolved"] != 0, "{answer}");
    }
}

#[test]
fn a_module_that_is_handed_on_may_be_used_whole() {
    let page = ("Page.tsx", "export default function Atlas() {}");
    for source in [
        "import { lazy } from 'loader'\nexport const Shown = lazy(() => import('./Page'))",
        "import * as all from './Page'\nexport const pick = (name: string) => window.show(all, name)",
        "export const pages = import.meta.glob('./P*.tsx')",
        "export const load = (name: string) => import(name)",
    ] {
        doubted(&[page, ("app.ts", source)], "Atlas", "app.ts");
    }
}

#[test]
fn a_name_on_a_value_of_no_known_type_may_be_a_use() {
    let declared = ("env.d.ts", "interface ImportMetaEnv { readonly VITE_API: string }");
    doubted(&[declared, ("app.ts", "export const base = import.meta.env.VITE_API")], "VITE_API", "app.ts");
    let cart = ("cart.ts", "export class Cart { total = 0; empty() {} }");
    doubted(&[cart, ("app.ts", "export const show = (cart: any) => cart.total")], "Cart.total", "app.ts");
    let through = "import { useStore } from 'library'\nuseStore().cart.empty()";
    doubted(&[cart, ("app.ts", through)], "Cart.empty", "app.ts");
    let table = "const actions = { save() {} }\nexport const run = (name: string) => actions[name]()";
    doubted(&[("app.ts", table)], "save", "app.ts");
    let expression = "class B { @PreAuthorize(\"@rights.allows('x')\") void run() {} }";
    doubted(
        &[("A.java", "class A { boolean allows(String it) { return true; } }"), ("B.java", expression)],
        "allows",
        "B.java",
    );
}

#[test]
fn an_import_that_was_not_found_may_be_of_the_file() {
    let dates = ("src/time/dates.ts", "export default function daysLeft() {}");
    for specifier in ["@/time/dates", "@app/dates", "~lib/dates.js"] {
        let source = format!("import left from '{specifier}'\nleft()");
        for target in ["src/time/dates.ts", "daysLeft"] {
            doubted(&[dates, ("src/app.ts", &source)], target, "src/app.ts");
        }
    }
    let repo = Repo::new(&[dates, ("src/app.ts", "import '@app/dates'")]);
    assert!(ask(&repo, "dependencies dates.ts")[0]["summary"].as_str().unwrap().contains("src/app.ts:1"));
}

#[test]
fn files_that_are_not_parsed_or_not_opened_may_hold_a_use() {
    let java = ("Loan.java", "class Loan { void renew() {} String getTitle() { return null; } }");
    doubted(&[java, ("Desk.kt", "fun go(loan: Loan) = loan.renew()")], "renew", "Desk.kt");
    doubted(&[java, ("page.jsp", "${loan.title}")], "getTitle", "page.jsp");
    let script = ("dates.ts", "export function daysLeft() {}");
    doubted(&[script, ("App.svelte", "<p>{daysLeft()}</p>")], "daysLeft", "App.svelte");
    let large = format!("import {{ daysLeft }} from './dates'\n{}", "daysLeft()\n".repeat(200_000));
    doubted(&[script, ("large.ts", &large)], "daysLeft", "large.ts");
    let component = ("DueDate.vue", "<template><p/></template>");
    doubted(&[component, ("App.vue", "<template lang=\"pug\">\ndue-date\n</template>")], "DueDate", "App.vue");
}

#[test]
fn what_a_framework_calls_is_not_said_to_be_unused() {
    for (path, source, target) in [
        ("Jobs.java", "class Jobs {\n @Scheduled(fixedRate = 1)\n void sweep() {}\n}", "sweep"),
        ("Task.java", "class Task implements Runnable { public void run() {} }", "run"),
        ("App.java", "class App { public static void main(String[] all) {} }", "main"),
        (
            "list.ts",
            "import { OnInit } from '@angular/core'\nclass List implements OnInit { ngOnInit() {} }",
            "ngOnInit",
        ),
        ("Shelf.vue", "<script>export default { mounted() {} }</script>", "mounted"),
        ("app/about/page.tsx", "export default function About() {}", "About"),
    ] {
        doubted(&[(path, source)], target, path);
    }
}

#[test]
fn a_resolved_use_does_not_hide_the_others() {
    let repo = Repo::new(&[
        ("Loan.java", "class Loan { void renew() {} void again() { renew(); } }"),
        ("Desk.kt", "\nfun go(loan: Loan) = loan.renew()"),
    ]);
    let records = ask(&repo, "references renew");
    assert_eq!(records[0]["unresolved"], 1);
    assert_eq!(
        of_type(&records, "lead").map(|it| (&it["file"], &it["line"])).collect::<Vec<_>>(),
        [(&"Desk.kt".into(), &2.into())]
    );
    assert_eq!(ask(&repo, "calls Desk.kt")[0]["unresolved"], 1);
}

#[test]
fn prose_comments_and_namesakes_leave_the_promise() {
    let repo = Repo::new(&[
        ("a.ts", "export function unusedHelper() {}\nexport function used() {}"),
        ("b.ts", "import { used } from './a'\n// unusedHelper is gone\nused()\nconst unusedHelpers = 1"),
        ("c.ts", "export function unusedHelper() {}"),
        ("d.ts", "import { unusedHelper } from './c'\nunusedHelper()"),
        ("README.md", "unusedHelper"),
        ("tool.py", "def unusedHelper(): pass"),
        ("library.min.js", "unusedHelper"),
    ]);
    let answer = &ask(&repo, "references a.ts#unusedHelper")[0];
    assert_eq!(answer["summary"], format!("No references to unusedHelper. {PROMISE}."));
    assert_eq!(answer["unresolved"], 0);
}

#[test]
fn unmatched_routes_say_whether_anything_could_call_them() {
    let server = "const app = require('express')()\napp.get('/users', () => {})\napp.get('/reports', () => {})";
    for (other, phrase, doubts) in [
        (("b.js", ""), "Nothing in this repository calls the endpoint.", 0),
        (("b.js", "fetch(window.link)"), "Nothing known calls the endpoint, and 1 request is unresolved", 1),
        (("b.js", "fetch('/api/reports')"), "Nothing known calls the endpoint, and 1 request is unresolved", 1),
        (("b.js", "open('/reports')"), "might hold a use: b.js:1", 1),
        (("b.html", "<form action=\"/reports\">"), "might hold a use: b.html:1", 1),
    ] {
        let repo = Repo::new(&[("server.js", server), ("a.js", "fetch('/users')"), other]);
        let answer = &ask(&repo, "routes --unmatched")[0];
        assert!(answer["summary"].as_str().unwrap().contains(phrase), "{answer}");
        assert_eq!(answer["unresolved"], doubts, "{answer}");
    }
}
