//! The rules of routing, apart from the languages that report requests and endpoints.
//!
//! Each line of a scenario is a file and what it does. In a URL, `<env>` is a value from the environment and `<any>`
//! some other unknown value. After `=>` comes the route that a request reaches, or the reason why it reaches none.

use std::fmt::Write;

use forge_link::http::{Caller, Endpoint, Listener, Proxy, Request, Rewrite, Traffic, Url, UrlPart};
use forge_records::graph::{Assurance, EdgeKind, Evidence, FileId, Location, Node, NodeKind, Position};
use forge_stacks::{jvm::applications::SPRING, script::applications::NITRO};

use crate::support::Repo;

/// The first directory of each file in the scenario is a Maven module or an npm package.
#[track_caller]
fn check(files: &[(&str, &str)], scenario: &str) {
    let lines: Vec<Vec<&str>> = scenario.trim().lines().map(|line| line.split_whitespace().collect()).collect();
    let repo = Repo::new(&[]);
    for words in lines.chunk_by(|one, next| one[0] == next[0]).map(|of_file| &of_file[0]) {
        let directory = words[0].split('/').next().unwrap();
        repo.write(words[0], "");
        match words[0].ends_with(".java") {
            true => repo.write(format!("{directory}/pom.xml"), pom(directory, "")),
            false => repo.write(format!("{directory}/package.json"), "{}"),
        }
    }
    files.iter().for_each(|(path, text)| repo.write(path, text));
    let facts = repo.sh("forge-scan | forge-parse").ok();
    let (scan, facts) = forge_stacks::stream::read(&mut facts.as_bytes(), "the facts").unwrap();

    let (mut traffic, mut expected) = (Traffic::default(), Vec::new());
    for (words, line) in lines.iter().zip(1..) {
        let file = FileId(scan.files.iter().position(|file| file.path == words[0]).unwrap() as u32);
        let mut sides = words[1..].split(|&word| word == "=>");
        report(&mut traffic, file, Location::new(Position { line, column: 1 }, line, line), sides.next().unwrap());
        expected.extend(sides.map(|outcome| (line, outcome.join(" "))));
    }
    let graph = forge_stacks::linkers().link(&forge_parse::Parsed::new(&scan, facts), traffic);
    let calls = graph.nodes().filter(|node| node.kind() == NodeKind::HttpCall);
    assert_eq!(calls.map(|call| (call.location().unwrap().line, outcome(call))).collect::<Vec<_>>(), expected);
}

fn report(traffic: &mut Traffic, file: FileId, location: Location, words: &[&str]) {
    match *words {
        [verb @ ("serves" | "nitro"), method, path] => traffic.endpoints.push(Endpoint {
            file,
            location,
            method: method.parse().unwrap(),
            path: path.to_owned(),
            startup_segments: 0,
            handler: None,
            framework: if verb == "nitro" { "nitro" } else { "other" }.into(),
            evidence: Evidence::SYNTACTIC,
            rules: if verb == "nitro" { NITRO } else { SPRING },
            turns: Vec::new(),
        }),
        ["listens", port] => traffic.listeners.push(Listener { file, port: port.parse().unwrap() }),
        ["proxies", prefix, target, rewrite] => {
            let rewrite = match rewrite {
                "keep" => Rewrite::Keep,
                "strip" => Rewrite::Replace { from: url(prefix), to: String::new() },
                _ => Rewrite::Unknown,
            };
            traffic.proxies.push(Proxy { file, prefix: url(prefix), is_route: false, target: url(target), rewrite });
        }
        [client, method, ref base @ .., path] => traffic.requests.push(Request {
            file,
            location,
            owner: file.node(),
            method: method.parse().ok(),
            base: url(&base.concat()),
            url: url(path),
            client: client.to_owned(),
            caller: match client {
                "server" => Caller::Server,
                "test" => Caller::Test,
                _ => Caller::Script,
            },
            hooks: Vec::new(),
        }),
        _ => panic!("cannot read {words:?}"),
    }
}

fn url(text: &str) -> Url {
    let parts = text.split(['<', '>']).filter(|part| !part.is_empty()).map(|part| match part {
        "env" => UrlPart::Environment,
        "any" => UrlPart::Unknown,
        _ => UrlPart::Text(part.to_owned()),
    });
    parts.collect()
}

fn outcome(call: Node) -> String {
    let Some(edge) = call.outgoing().find(|edge| edge.kind() == EdgeKind::Requests) else {
        return call.unresolved().next().unwrap().reason().to_owned();
    };
    let directory = edge.to().file().unwrap().path().split('/').next().unwrap();
    let base = if edge.metadata().contains_key("baseUnknown") { " baseUnknown" } else { "" };
    let hint = if edge.evidence().assurance == Assurance::Declared { " declared" } else { "" };
    format!("{directory} {}{base}{hint}", edge.to().name())
}

fn pom(name: &str, dependency: &str) -> String {
    let artifact = |name| format!("<groupId>g</groupId><artifactId>{name}</artifactId>");
    let (own, other) = (artifact(name), artifact(dependency));
    format!("<project>{own}<dependencies><dependency>{other}</dependency></dependencies></project>")
}

#[test]
fn the_closest_pattern_with_the_method_wins() {
    let scenario = "
        api/A.java serves GET /f/**
        api/A.java serves GET /f/{name}
        api/A.java serves GET /f/{name}.png
        api/A.java serves GET /f/me
        api/A.java serves DELETE /f/{name}
        api/A.java serves POST upload
        api/A.java serves GET /t/{a}/x
        api/A.java serves GET /t/x/{b}
        api/A.java serves ANY /all
        api/A.java serves PUT /all
        web/a.js fetch GET /f/me?size=<any> => api GET /f/me
        web/a.js fetch HEAD ./f//me/ => api GET /f/me
        web/a.js fetch DELETE /f/me => api DELETE /f/{name}
        web/a.js fetch GET /f/<any> => api GET /f/{name}
        web/a.js fetch GET /f/<any>.png => api GET /f/{name}.png
        web/a.js fetch GET /f/a/b => api GET /f/**
        web/a.js fetch GET /f/ <any> => unknown-url
        web/a.js fetch GET /f/list<any> => unknown-url
        web/a.js fetch GET /upload => wrong-method
        web/a.js fetch ? /upload => api POST /upload
        web/a.js fetch ? /f/<any> => unknown-method
        web/a.js fetch GET /t/x/x => ambiguous
        web/a.js fetch GET /all => api ANY /all
        web/a.js fetch PUT /all => api PUT /all
        web/a.js fetch GET /f/ me => api GET /f/me
        web/a.js fetch GET /f https://example.org/me => foreign-host
        web/a.js fetch GET //example.org/f/me => foreign-host
        web/a.js fetch GET http://me:a/b@localhost:8080/f/me => api GET /f/me";
    check(&[], scenario);
}

#[test]
fn properties_profiles_and_names_come_from_spring_settings() {
    let stock = "spring: {application.name: Stock, profiles.active: dev}\napi.prefix: /v1\nserver:\n  port: ${PORT:8082}\n  \
                 servlet.context-path: /base\n---\nspring.config.activate.on-profile: prod\n\
                 server: {port: 9000, servlet.context-path: /prod}";
    let files = [
        ("stock/src/main/resources/application.yml", stock),
        ("stock/src/main/resources/application-dev.properties", "server.servlet.contextPath=/dev/"),
        ("stock/src/test/resources/application.properties", "server.servlet.context-path=/test"),
        ("shop/application.yml", "s: {port: 8082, baseUrl: 'http://localhost:${s.port}/dev'}\nfar.url: https://a.org"),
    ];
    let scenario = "
        stock/A.java serves GET ${api.prefix}/levels/{id}
        shop/A.java serves GET /own
        shop/A.java server GET http://stock/dev/v1/levels/{id} => stock GET /v1/levels/{id}
        shop/A.java server GET ${s.base-url} /v1/levels/1 => stock GET /v1/levels/{id}
        shop/A.java server GET ${none:http://localhost:9000}/dev/v1/levels/1 => stock GET /v1/levels/{id}
        shop/A.java server GET ${none}/v1/levels/1 => stock GET /v1/levels/{id} baseUnknown
        shop/A.java server GET /own => unknown-base
        shop/A.java server GET ${far.url}/v1/levels/1 => foreign-host
        shop/A.java server GET http://nobody/dev/v1/levels/1 => unknown-host
        shop/A.java server GET http://localhost:9999/dev/v1/levels/1 => unknown-port
        shop/A.java server GET http://stock/v1/levels/1 => no-route
        shop/A.java server GET http://stock/prod/v1/levels/1 => no-route
        shop/A.java server GET http://stock/test/v1/levels/1 => no-route";
    check(&files, scenario);
}

#[test]
fn an_application_spans_its_modules_and_a_test_sees_its_own() {
    let app = pom("app", "users");
    let settings = "server.port=8081\nserver.servlet.context-path=/app";
    let scenario = "
        users/A.java serves GET /users/{id}
        app/A.java serves GET /users/me
        other/A.java serves GET /only
        other/src/test/B.java serves GET /fixture
        web/a.js fetch GET http://localhost:8081/app/users/7 => users GET /users/{id}
        web/a.js fetch GET /app/users/me => app GET /users/me
        web/a.js fetch GET http://localhost:8080/users/7 => no-route
        web/a.js fetch GET /fixture => no-route
        other/src/test/B.java test GET /fixture => other GET /fixture
        app/src/test/B.java test GET /users/7 => users GET /users/{id}
        app/src/test/B.java test GET http://localhost:<any>/app/users/me => app GET /users/me
        app/src/test/B.java test GET /only => no-route
        users/src/test/B.java test GET /users/me => users GET /users/{id}";
    check(&[("app/pom.xml", &app), ("app/application.properties", settings)], scenario);
}

#[test]
fn a_compose_service_leads_to_the_backend_that_it_runs() {
    let compose = "services:
      one: {build: {context: ., dockerfile: a/Dockerfile}, ports: ['9001:8080']}
      two: {build: {context: ., dockerfile: b.Dockerfile}, networks: {default: {aliases: [second]}}}
      three: {image: 'shop/c:1'}
      db: {image: postgres}";
    let files = [
        ("compose.yaml", compose),
        ("a/Dockerfile", "FROM j\nCOPY . ."),
        ("b.Dockerfile", "FROM j\nCOPY b/target/b.jar ."),
    ];
    let scenario = "
        a/A.java serves GET /ready
        b/A.java serves GET /ready
        c/A.java serves GET /ready
        web/a.js fetch GET http://localhost:9001/ready => a GET /ready
        web/a.js fetch GET http://second:8080/ready => b GET /ready
        web/a.js fetch GET http://three/ready => c GET /ready
        web/a.js fetch GET http://db/ready => unknown-host
        web/a.js fetch GET /ready => ambiguous";
    check(&files, scenario);
}

#[test]
fn a_gateway_forwards_what_it_does_not_serve() {
    let gate = r"spring.application.name: gate
spring.cloud.gateway.routes:
- {uri: 'lb://stock', predicates: [Path=/api/stock/**], filters: [StripPrefix=2]}
- {uri: 'lb://stock', predicates: [Path=/old/**], filters: ['RewritePath=/old/?(?<rest>.*), /$\{rest}']}
- {uri: 'lb://stock', predicates: [Path=/odd/**], filters: ['SetPath=/{x}']}
- {uri: 'lb://gate', predicates: [Path=/**]}";
    let scenario = "
        stock/A.java serves GET /levels
        stock/A.java serves GET /own
        gate/A.java serves GET /api/stock/own
        web/a.js fetch GET /api/stock/levels => stock GET /levels
        web/a.js fetch GET http://gate/old/levels => stock GET /levels
        web/a.js fetch GET http://gate/api/stock/own => gate GET /api/stock/own
        web/a.js fetch GET http://gate/odd/levels => unknown-rewrite
        web/a.js fetch GET http://gate/levels => no-route";
    check(&[("gate/application.yml", gate), ("stock/application.yml", "spring.application.name: stock")], scenario);
}

#[test]
fn an_unknown_base_links_only_when_one_backend_fits() {
    let scenario = "
        a/A.java serves GET /users
        a/A.java serves GET /api/v1/orders
        a/A.java serves GET /photos
        a/A.java serves GET /albums/{id}/photos
        a/A.java serves GET /ready
        b/A.java serves GET /ready
        b/A.java serves GET /**
        web/a.js fetch GET <env> users => a GET /users baseUnknown
        web/a.js fetch GET <env>/app/users => a GET /users baseUnknown
        web/a.js fetch GET https://<env>/users => a GET /users baseUnknown
        web/a.js fetch GET <env>/orders => a GET /api/v1/orders baseUnknown
        web/a.js fetch GET <env>/photos => a GET /photos baseUnknown
        web/a.js fetch GET <env>/missing => no-route
        web/a.js fetch GET <env>/ready => a GET /ready baseUnknown
        web/a.js fetch GET <any>/users => a GET /users baseUnknown
        web/a.js fetch GET <any>/photos => unknown-base
        web/a.js fetch GET <any>/<any> => unknown-url";
    check(&[("a/application.properties", "server.servlet.context-path=/app")], scenario);

    let without_majority = "
        a/A.java serves GET /users
        a/A.java serves GET /ready
        b/A.java serves GET /ready
        web/a.js fetch GET <env>/users => a GET /users baseUnknown
        web/a.js fetch GET <env>/ready => ambiguous";
    check(&[], without_majority);
}

#[test]
fn proxies_ports_and_the_own_origin_choose_among_script_servers() {
    let scenario = "
        a/main.js serves GET /ready
        a/main.js listens 4001
        b/main.js serves GET /ready
        b/main.js serves GET /v1/b/ready
        b/main.js listens 4002
        web/vite.config.js proxies /a http://localhost:4001 strip
        web/vite.config.js proxies ^/b/.* http://localhost:4002/v1 keep
        web/vite.config.js proxies /far https://example.org strip
        web/vite.config.js proxies /odd http://localhost:4001 computed
        web/vite.config.js proxies <env> http://localhost:4002 strip
        web/src/a.js fetch GET /a/ready => a GET /ready
        web/src/a.js fetch GET /b/ready => b GET /v1/b/ready
        web/src/a.js fetch GET /far/ready => foreign-host
        web/src/a.js fetch GET /odd/ready => unknown-rewrite
        web/src/a.js fetch GET <env> /ready => b GET /ready baseUnknown
        one/route.js nitro GET /ready
        two/route.js nitro GET /other
        one/page.js fetch GET /ready => one GET /ready
        one/page.js fetch GET /a/ready => no-route
        one/page.js fetch GET /other => no-route
        one/page.js fetch GET /v1/b/ready => b GET /v1/b/ready";
    check(&[], scenario);
}

#[test]
fn a_hint_gives_the_base_and_the_backend_of_its_client() {
    let manifest = r#"{"forgeProtocol": "2.0", "kind": "repository", "components": [
        {"id": "web", "root": "web", "adapters": ["javascript"]},
        {"id": "a", "root": "a", "adapters": ["spring"]}, {"id": "b", "root": "b", "adapters": ["spring"]}],
        "httpClients": [{"id": "desk", "component": "web", "files": ["src/**"], "basePath": "/v2", "apiComponent": "b"}]}"#;
    let scenario = "
        a/A.java serves GET /v2/loans
        b/A.java serves GET /v2/loans
        web/src/a.js desk GET <env> /loans => b GET /v2/loans declared
        web/src/a.js desk.get GET /v2 /loans => b GET /v2/loans declared
        web/src/a.js desk GET https://example.org/loans => foreign-host
        web/src/a.js desktop GET /v2/loans => ambiguous
        web/other.js desk GET /loans => no-route";
    check(&[("forge.manifest.json", manifest)], scenario);
}

#[test]
fn each_of_ten_thousand_requests_finds_its_own_route() {
    let mut scenario = String::new();
    (0..10_000).for_each(|number| writeln!(scenario, "api/A.java serves GET /api/{{id}}/r{number}").unwrap());
    for number in 0..10_000 {
        writeln!(scenario, "web/a.js fetch GET /api/<any>/r{number} => api GET /api/{{id}}/r{number}").unwrap();
    }
    check(&[], &scenario);
}
