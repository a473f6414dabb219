//! What the cases of Python cannot say: secrets, hostile input, tracebacks and reviews.

use forge_stacks::format_of;
use proptest::{prelude::*, sample::Index};

use crate::{
    graph_cases::all_cases,
    support::{Repo, of_type, seeded},
};

fn faults(repo: &Repo) -> Vec<String> {
    let graph = repo.graph();
    let faults =
        of_type(&graph, "diagnostic").filter(|it| it["code"].as_str().is_some_and(|it| it.ends_with("-fault")));
    faults.map(ToString::to_string).collect()
}

#[test]
fn facts_keep_no_credentials() {
    for line in [
        "SECRET_KEY = '§'",
        "SECRET_KEY = os.getenv('KEY', 'a.§')",
        "value = os.getenv('TOKEN', 'a/§')",
        "DATABASES = {'default': {'PASSWORD': 'a.§'}}",
        "def connect(user='§', password: str = Field('a/§')): ...",
        "class A(Base, token='§'):\n    pin: Annotated[str, Field(default='§')]",
        "register('me', '§')",
        "requests.get('https://me:§@example.org/hooks/§?key=§')",
        "client.get(f'/login?name={name}&word=§')",
        "URL = 'postgres://me:§@db/shop'",
    ] {
        let facts = format_of("settings.py").parse(line.replace('§', "hunter").as_bytes());
        assert!(facts.problems.is_empty() && !format!("{:?}", facts.strings).contains("hunter"), "{line}");
    }
}

#[test]
fn long_and_deep_code_is_linked_or_refused_alone() {
    let lines = |line: &dyn Fn(usize) -> String| (0..2000).map(line).collect::<String>();
    let texts = [
        format!("a = {}1{}", "(\n".repeat(20_000), ",)\n".repeat(20_000)),
        format!("a = (b{})", "\n.c()".repeat(20_000)),
        format!("a = (1{})", "\n+ 1".repeat(20_000)),
        lines(&|n| format!("class C{}(C{n}, C{}):\n    def f(self): self.g()\n", n + 1, n / 2)),
        lines(&|n| format!("def f{n}(a): return f{0}((a, a)) or f{0}([a])\n", n + 1)) + "f0(1).g()",
        format!("a = '/a'\n{}requests.get(a)\nimport requests", lines(&|_| "a = a + a\n".to_owned())),
        format!(
            "from django.urls import *\nurlpatterns = []\n{}",
            lines(&|_| "urlpatterns = [urlpatterns, (urlpatterns,)]\n".to_owned())
        ),
    ];
    let repo = Repo::new(&[("ok.py", "def f(): ...\nf()")]);
    texts.iter().zip(0..).for_each(|(text, number)| repo.write(format!("m{number}.py"), text));
    assert_eq!(faults(&repo), [""; 0]);
    assert!(repo.sh("forge-query references ok.py#f").ok().contains("ok.py"));
}

/// Each round damages a copy of every case, by taking a piece out of each file or moving it.
#[test]
fn damaged_code_causes_no_fault() {
    let mut cases = all_cases();
    cases.retain(|case| case.files.iter().any(|(path, _)| path.ends_with(".py")));
    seeded(12, prop::collection::vec(any::<([Index; 2], bool)>(), 64), |damages| {
        let (repo, mut damages) = (Repo::new(&[]), damages.into_iter().cycle());
        for case in &cases {
            for ((path, text), ([from, to], is_moved)) in case.files.iter().zip(&mut damages) {
                let mut pieces: Vec<&str> = text.split_inclusive(|letter: char| !letter.is_alphanumeric()).collect();
                if pieces.len() > 1 {
                    let piece = pieces.remove(from.index(pieces.len()));
                    pieces.insert(to.index(pieces.len()), if is_moved { piece } else { "" });
                }
                repo.write(format!("{}/{path}", case.name.rsplit(['/', ' ', ':']).next().unwrap()), pieces.concat());
            }
        }
        assert_eq!(faults(&repo), [""; 0]);
    });
}

#[test]
fn a_traceback_leads_to_the_function_that_failed_and_not_to_a_library() {
    let repo = Repo::new(&[
        ("src/shop/cart.py", "def other(): ...\ndef total():\n    return 1 / 0"),
        ("src/shop/main.py", "def start(): ..."),
        ("src/shop/base.py", "def run(): ..."),
    ]);
    for place in ["/srv/", "/env/lib/python3.13/site-packages/", r"C:\env\Lib\site-packages\"] {
        let task = format!(
            "Traceback (most recent call last):
              File \"/usr/lib/python3.13/shop/base.py\", line 1, in run
              File \"/env/lib/python3.13/site-packages/click/base.py\", line 1, in run
              File \"{place}shop/main.py\", line 1, in start
              File \"{place}shop/cart.py\", line 3, in total"
        );
        let packet = repo.sh_with_input("forge-pack - --format json", &task).records().remove(0);
        let is_frame = |file: &&serde_json::Value| file["reasons"].to_string().contains("stack-frame");
        let frames: Vec<_> = packet["files"].as_array().unwrap().iter().filter(is_frame).collect();
        let paths: Vec<_> = frames.iter().map(|file| &file["path"]).collect();
        assert_eq!(paths, ["src/shop/cart.py", "src/shop/main.py"], "{place}");
        assert_eq!(frames[0]["symbols"][0]["name"], "total");
    }
}

#[test]
fn a_review_sees_depth_and_a_moved_prefix_but_no_comment() {
    let repo = Repo::new(&[
        ("loans.py", "import fastapi\nrouter = fastapi.APIRouter()\n@router.get('/late')\ndef late(): ..."),
        (
            "main.py",
            "import fastapi, loans\ndef create():\n    app = fastapi.FastAPI()\n    log()\n    app.include_router(loans.router, prefix='/api')",
        ),
        (
            "sums.py",
            "def half(a):\n    return a // 2\ndef noted(a):\n    return a  # old\ndef deep(a):\n    if a:\n        a()\n        a()\n",
        ),
        ("web/main.ts", "fetch('/api/late')"),
    ]);
    repo.commit("Start");
    repo.sh("sed -i 's|// 2|// 3|; s|old|new|; $s|    ||' sums.py; sed -i 's|/api|/v2|' main.py").ok();
    let records = repo.sh("forge-query changes --since HEAD").records();
    let names = |kind| of_type(&records, kind).map(|it| it["name"].as_str().unwrap()).collect::<Vec<_>>();
    assert_eq!(names("declaration"), ["create", "half", "deep"]);
    assert_eq!(names("broken-request"), ["GET /api/late"]);
}
