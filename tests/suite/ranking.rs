//! Which file a task puts first, by its words and by what it names exactly.

use forge_parse::words;
use serde_json::json;

use crate::{
    pack::{each, packet, paths},
    support::{Repo, project_path, seeded},
};

/// Checks each task's first file, and that file's first reason.
#[track_caller]
fn check_first(repo: &Repo, cases: &[(&str, &str, &str)]) {
    let tasks: Vec<_> = cases.iter().map(|(query, ..)| json!({"id": "task", "query": query})).collect();
    let packets = repo.sh_with_input("forge-pack --tasks -", &json!(tasks).to_string()).records();
    assert_eq!(packets.len(), cases.len());
    for ((task, path, reason), packet) in cases.iter().zip(&packets) {
        let first = &packet["files"][0];
        let found = (first["path"].as_str().unwrap_or_default(), first["reasons"][0].as_str().unwrap_or_default());
        assert!(found.0.ends_with(path) && found.1.starts_with(reason), "{task:?} gave {found:?}");
    }
}

#[test]
fn tokens_are_split_at_case_changes_and_stripped_of_accents() {
    for (text, wanted) in [
        ("parseHTTPHeader", "parse http header"),
        ("MAX_RETRY_COUNT kebab-case", "max retry count kebab case"),
        ("R2dbcConfig utf8Decoder", "r2dbc config utf8 decoder"),
        ("allowedURLs URLsByHost", "allowed urls urls by host"),
        ("validação Größe", "validacao große"),
        ("验证码，id号", "验证 证码 id 号"),
        ("ログイン 로그인", "ログ グイ イン 로그 그인"),
        ("a→b 🎉", "a b"),
    ] {
        let mut parts = Vec::new();
        words::tokens(text, |token| parts.extend(words::Parts::of(token).words().map(str::to_owned)));
        assert_eq!(parts.join(" "), wanted);
    }
}

#[test]
fn terms_are_sorted_and_do_not_depend_on_earlier_texts() {
    seeded(200, "(\\PC|[a-zA-Z_ -]|验){0,200}", |text| {
        let terms = words::text_terms(&text);
        assert!(terms.is_sorted_by(|a, b| a.0 < b.0));
        assert_eq!(std::thread::spawn(move || words::text_terms(&text)).join().unwrap(), terms);
    });
}

#[test]
fn words_find_files_in_any_spelling_and_language() {
    let repo = Repo::new(&[
        ("src/captcha.ts", "// 验证码过期\nexport function hasExpired() {}"),
        ("src/cart.ts", "export function applyDiscount() {}"),
        ("src/login.ts", "// ログイン画面\nexport function checkPassword(userName: string) {}"),
        ("src/invoices/index.ts", "export const all = []"),
        ("src/menu.ts", "// Café"),
        ("src/nav.ts", "export const items = []"),
        ("db/schema.sql", "create table warehouse (id int);"),
        ("tests/discount.test.ts", "// discount"),
    ]);
    check_first(
        &repo,
        &[
            ("it is expiring too early", "captcha.ts", "text:expiring"),
            ("discounts are lost", "cart.ts", "text:discounts"),
            ("a username with spaces", "login.ts", "text:username"),
            ("invoice numbering", "invoices/index.ts", "path:invoice"),
            ("cafe", "menu.ts", "text:cafe"),
            ("navigation overlaps", "nav.ts", "path:nav"),
            ("rename the warehouse", "schema.sql", "text:warehouse"),
            ("修复验证码不过期的问题", "captcha.ts", "text:"),
            ("ログインできない", "login.ts", "text:"),
            ("corrigir os descontos do carrinho", "cart.ts", "path:cart"),
            ("a validação da senha do usuário falhou", "login.ts", "text:"),
        ],
    );
}

#[test]
fn what_a_task_names_exactly_comes_first() {
    let java = "java.lang.IllegalStateException: the captcha has expired\n\
        \tat java.base/java.util.Optional.orElseThrow(Optional.java:377)\n\
        \tat org.library.tools.Tool.name(Tool.java:3)\n\
        \tat app//toolshed.loans.LoanService.lambda$borrow$1(LoanService.java:31) ~[classes/:na]\n\
        \tat toolshed.loans.LoanController.borrow(LoanController.java:30)";
    let node = "TypeError: captcha\n    at get (/app/node_modules/x/src/router.ts:1:1)\n    at daysLeft (/app/web/src/dates.ts:4:10)";
    check_first(
        &Repo::sample(),
        &[
            ("captcha captcha web/src/dates.ts#daysLeft", "dates.ts", "exact-id"),
            ("the captcha, see `web/src/dates.ts`.", "dates.ts", "exact-path"),
            ("captcha (dates.ts:8)", "dates.ts", "exact-path:line 8"),
            ("captcha https://example.org/o/r/blob/main/web/src/dates.ts#L4", "dates.ts", "exact-path:line 4"),
            ("the captcha breaks describeDue()", "dates.ts", "exact-symbol:describeDue"),
            ("修复describeDue的captcha问题", "dates.ts", "exact-symbol:describeDue"),
            ("captcha in LoanController#borrow", "LoanController.java", "exact-symbol:borrow"),
            ("add LoanService.renew for a captcha", "LoanService.java", "exact-symbol:LoanService"),
            ("captcha on DELETE /members/7/loans/3", "LoanController.java", "exact-route:DELETE"),
            ("captcha on http://localhost:8080/api/members/7/loans?x=1", "LoanController.java", "exact-route"),
            (java, "LoanService.java", "stack-frame:line 31"),
            ("captcha\n  File \"/srv/web/src/dates.ts\", line 8, in run", "dates.ts", "stack-frame:line 8"),
            (node, "dates.ts", "stack-frame:line 4"),
            ("captcha\n at file:///C:/app/web/src/dates.ts:4:10", "dates.ts", "stack-frame"),
            ("captcha\n at x (C:\\app\\web\\src\\dates.ts:4:10)", "dates.ts", "stack-frame"),
            ("captcha\nload@http://localhost:5173/src/pages/LoansPage.vue?t=17:11:3", "LoansPage.vue", "stack-frame"),
            ("captcha\n at describeDue (http://shop.test/assets/index-4f2a.js:1:900)", "dates.ts", "exact-symbol"),
        ],
    );
}

#[test]
fn a_lone_word_is_a_name_only_if_it_is_written_as_one() {
    let repo = Repo::new(&[("checkout.ts", "export class Till {}"), ("menu.ts", "export const checkout = 1")]);
    check_first(
        &repo,
        &[
            ("checkout", "checkout.ts", "path:checkout"),
            ("fix the checkout", "checkout.ts", "path:checkout"),
            ("`checkout`", "menu.ts", "exact-symbol"),
            ("fix Till", "checkout.ts", "exact-symbol"),
        ],
    );
}

#[test]
fn a_frame_points_at_the_symbol_around_its_line() {
    let packet = packet(&Repo::sample(), "", "at toolshed.loans.LoanService.borrow(LoanService.java:31)");
    assert_eq!(each(&packet["files"][0]["symbols"], "name")[0], "borrow");
}

#[test]
fn generic_verbs_pull_in_nothing_beside_a_name() {
    let repo = Repo::new(&[
        ("CartService.ts", "export class CartService {}"),
        ("MailService.ts", "export class MailService { update() {} fix() {} }"),
    ]);
    for task in ["update CartService", "Fix the bug in CartService.ts", "atualizar o CartService"] {
        assert_eq!(paths(&packet(&repo, "", task)), ["CartService.ts"], "{task}");
    }
    assert_eq!(paths(&packet(&repo, "", "update")), ["MailService.ts"]);
}

#[test]
fn words_for_a_failure_pull_in_nothing_beside_a_name() {
    let noise = "// java lang null pointer exception type error returns 500 thread main read properties undefined dao";
    let repo = Repo::new(&[
        ("shop/Cart.java", "package shop;\nclass Cart { void total() {} }"),
        ("noise.ts", noise),
        ("coupon.ts", ""),
    ]);
    let with_frame = |line: &str| packet(&repo, "", &format!("{line}\n\tat shop.Cart.total(Cart.java:2)"));
    for line in [
        "java.lang.NullPointerException",
        "Exception in thread \"main\" java.lang.NullPointerException: null",
        "Caused by: org.library.dao.DuplicateKeyException",
        "Uncaught TypeError: Cannot read properties of undefined (reading 'zebra')",
        "returns 500",
    ] {
        assert_eq!(paths(&with_frame(line)), ["shop/Cart.java"], "{line}");
    }
    assert_eq!(paths(&with_frame("java.lang.IllegalStateException: no coupon")), ["shop/Cart.java", "coupon.ts"]);
    assert_eq!(paths(&packet(&repo, "", "returns 500")), ["noise.ts"]);
}

#[test]
fn code_ranks_alike_whether_or_not_its_language_is_parsed() {
    let repo = Repo::new(&[("refunds.go", "func Refund() {}"), ("shop.ts", "// refund"), ("refund.css", ".refund {}")]);
    assert_eq!(paths(&packet(&repo, "", "a refund is late"))[0], "refunds.go");
}

#[test]
#[ignore = "needs Python with NumPy"]
fn the_fitting_script_computes_the_scores_that_forge_does() {
    let repo = Repo::sample();
    repo.commit("Let a captcha expire");
    let script = project_path("tests/bench/ranking.py");
    let tasks = "'the captcha never expires' 'add a due date to LoanService.borrow'";
    let compared = repo.sh(&format!("python3 -B '{}' agree . {tasks}", script.display())).ok();
    let counts: Vec<u32> = compared.split_whitespace().map(|count| count.parse().unwrap()).collect();
    assert!(counts.len() == 4 && counts.iter().all(|count| *count > 3), "{compared}");
}
