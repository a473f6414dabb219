//! No value from a configuration file leaves it, and no configuration file can exhaust the parser.

use std::fs;

use forge_parse::config::yaml;
use forge_stacks::format_of;
use proptest::prelude::*;

use crate::support::Repo;

/// In each file, `§` marks where a value is planted. Every file also has the key `visible`.
const FILES: &[(&str, &str)] = &[
    (
        "api/src/main/resources/application.yml",
        "# was §\nvisible: § # §\nserver: {port: 8081}\nversion: @build@\né: é §\nlist: [§, {a: §}]\nodd: {§}\n\
         block: |\n  §: §\n  §\nspring:\n  datasource:\n    url: jdbc:mysql://§/§\n    password: ${DB:§}\n\
         orders.url: http://§:§@orders:8080/v1?key=§\nalerts.url: https://§.example.org/§\napi.key: /§\n\
         spring.cloud.gateway.routes:\n- uri: lb://orders\n  filters:\n  - AddRequestHeader=X-Key, §\n",
    ),
    (
        "api/src/main/resources/application-dev.properties",
        "#old=§\n!§\nvisible=§\nspaced §\nlong=§\\\n  §=§\n§\nmail.host=§\nsite.url=${URL:http://§:§@localhost/}\n",
    ),
    ("broken/application.yml", "visible: §\nopen: \"§\n§: §\n"),
    ("broken/compose.yaml", "visible: §\nservices:\n  a:\n    image: \"x\n    secret: §\n    b: \"\n\t§: §\n"),
    (
        "compose.yaml",
        "x-env: &env {visible: §}\nservices:\n  a:\n    image: node:${TAG:?§}\n    environment: *env\n    command: run §\n\
         \x20   labels: [a=§]\n    healthcheck: {test: [CMD, §]}\n    build: {context: 'https://§@git.example.org/a', \
         args: [A=§], dockerfile_inline: ENV A §}\n  b:\n    environment:\n    - A=§\n    - B=${B:-§}\n    - §\n\
         configs: {c: {content: §}}\n",
    ),
    ("deploy/values.yaml", "visible: §\nimage: §\n---\n- §\n- &a §\n- *a\n"),
    ("pnpm-workspace.yaml", "packages: [web]\nvisible: §\n"),
    (
        "Dockerfile",
        "# §\nARG A=§\nFROM node\nARG B=\"§ §=§\" C=§\nENV visible=§ \\\n  # §=§\n  D='§ §' E=§\\ §=§\nENV F § §=§\n\
         LABEL g=§\nONBUILD ENV H=§\nRUN TOKEN=§ run\nRUN login --password § # §\nCOPY <<EOF /a.conf\n§\nEOF\n\
         ADD https://§@example.org/a /a\nEXPOSE $C\n",
    ),
    ("broken/Dockerfile", "FROM node\nENV visible=§\n§ §\nENV A=§\n"),
    ("mail.properties", "visible=§\nbad=\\u§\n§=§\n"),
    ("gradle.properties", "visible=§\nsigning.password=§\napiVersion=§\n"),
    ("gradle/libs.versions.toml", "# §\n[versions]\nvisible = '1'\n[metadata]\na = '§'\n"),
    ("tool.toml", "# §\nvisible = '§'\n[a]\nb = ['§', {c = '§'}]\nd = '''\n§ = §\n'''\n"),
    ("app.yml.example", "visible: §\n"),
    ("APP.YML", "visible: §\n"),
    ("app.properties.bak", "visible=§\n"),
    ("tool.ini", "; §\n[a]\nvisible = §\n  § = §\nb: §\n"),
    ("redis.conf", "# §\nvisible §\n§\n"),
    (".env.example", "# A=§\nexport visible=§\nB=\"§\n§=§\n\"\nC=§\\\n§=§\n"),
    ("config.json", "{/* § */ \"visible\": \"§\", \"a\": [\"§\"], \"password\": \"§ §\", \"b\": \"run --key §\"}"),
    ("broken/config.json", "{\"visible\": \"§\" \"§\", \"§"),
    ("web/package.json", "{\"name\": \"web\", \"visible\": {\"a\": \"§\"}, \"config\": {\"token\": \"§\"}}"),
    (
        "api/pom.xml",
        "<project><!-- § --><artifactId>api</artifactId><properties><visible>§</visible><a.version>§</a.version>\
         </properties><build><configuration><password>§</password></configuration></build></project>",
    ),
    (
        "api/src/main/resources/beans.xml",
        "<beans><property name=\"visible\" value=\"§\"/><value>§</value><a key=\"§\"><![CDATA[§]]></a></beans>",
    ),
];

/// These show nothing at all.
const UNREADABLE_FILES: &[(&str, &str)] = &[
    ("broken/pom.xml", "<project><a>§</§>"),
    ("broken/mapper.xml", "<mapper namespace=\"a\"><§>"),
    ("broken/a.versions.toml", "a = \"§\n§ = 1\n"),
];

const PLANTED: &str = "zqxjkvbw";

fn repository_with(value: &str) -> Repo {
    let repo = Repo::new(&[]);
    FILES.iter().chain(UNREADABLE_FILES).for_each(|(path, text)| repo.write(path, text.replace('§', value)));
    repo
}

#[test]
fn shown_text_has_keys_in_place_and_no_values() {
    for file @ (path, text) in FILES.iter().chain(UNREADABLE_FILES) {
        let text = text.replace('§', PLANTED);
        let shown = format_of(path).searchable_text(&text);
        assert!(!shown.contains(PLANTED), "{path} shows a value:\n{shown}");
        assert!(shown.match_indices('\n').eq(text.match_indices('\n')), "{path} has lost its lines");
        assert_eq!(shown.find("visible"), text.find("visible").filter(|_| FILES.contains(file)), "{path}:\n{shown}");
    }
}

#[test]
fn shown_text_keeps_what_routing_needs() {
    for (path, text) in [
        ("application.yml", "server:\n  port: 8081\n  servlet:\n    context-path: /shop\n"),
        ("application.properties", "spring.application.name=shop\norders.url=http://orders:8080/v1\n"),
        ("compose.yaml", "services:\n  api:\n    image: node:22\n    ports:\n      - 80:80\n"),
        ("Dockerfile", "FROM node:22 AS build\nCOPY --from=base a b\nRUN npm ci\nEXPOSE 80\n"),
        ("en.json", "{\"greeting\": \"Welcome to the shop\"}"),
        ("PostMapper.xml", "<mapper namespace=\"a\"><select id=\"all\">select 1</select></mapper>"),
    ] {
        assert_eq!(format_of(path).searchable_text(text), text);
    }
}

#[test]
fn no_value_reaches_a_stream_or_the_cache() {
    let repo = repository_with(PLANTED);
    let streams =
        repo.sh("forge-scan | forge-parse | tee ../facts | forge-link; forge-link --write < ../facts; cat ../facts");
    let streams = streams.ok();
    assert!(streams.contains("orders:8080"));
    assert_eq!(streams.lines().find(|line| line.contains(PLANTED)), None);
    let cached =
        walkdir::WalkDir::new(repo.cache()).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    let cached: Vec<u8> = cached.flat_map(|entry| fs::read(entry.path()).unwrap()).collect();
    let cached = String::from_utf8_lossy(&cached);
    assert!(cached.contains("compose.yaml") && !cached.contains(PLANTED));
}

/// Search terms are hashed, so a value among them cannot be seen. But then other values would give other facts.
#[test]
fn facts_do_not_depend_on_values() {
    for (path, text) in FILES.iter().chain(UNREADABLE_FILES) {
        let [one, other] = [PLANTED, "wbvkjxqz"]
            .map(|value| serde_json::to_string(&format_of(path).parse(text.replace('§', value).as_bytes())).unwrap());
        assert_eq!(one, other, "{path}");
    }
}

#[test]
fn yaml_that_nests_or_expands_too_far_stops_with_an_error() {
    let levels = (1..40).map(|level| format!("k{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    let doubling: String = ["k0: &a0 x\n".to_owned()].into_iter().chain(levels).collect();
    for text in [doubling, "[".repeat(100_000), "- ".repeat(100_000), "a: &a [*a]".to_owned()] {
        assert!(yaml::parse(&text).error.is_some());
    }
}

#[test]
fn deep_nesting_is_no_fault_of_a_parser() {
    let nests = [
        ("pom.xml", "<a>"),
        ("build.gradle", "project({"),
        ("a.toml", "a=[{"),
        ("a.json", "[{"),
        ("Dockerfile", "FROM ${a:-"),
    ];
    let repo = Repo::new(&[]);
    for (index, (name, opening)) in nests.iter().enumerate() {
        repo.write(format!("{index}/{name}"), opening.repeat(100_000));
    }
    assert!(!repo.sh("forge-scan | forge-parse | forge-link").ok().contains("parser-fault"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 3000, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_no_fault_of_a_parser(
        (path, text) in prop::sample::select(FILES),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, "[\"'\\\\{}$:=#<é\n\r\t -]{0,2}"), 1..4),
        other_name in prop::option::weighted(0.2, prop::sample::select(&["build.gradle", "settings.gradle"][..])),
    ) {
        let mut characters: Vec<char> = text.chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.index(characters.len());
            characters.splice(at..characters.len().min(at + removed), inserted.chars());
        }
        let (text, language) = (String::from_iter(characters), format_of(other_name.unwrap_or(path)));
        prop_assert_eq!(language.searchable_text(&text).len(), text.len());
        prop_assert!(language.parse(text.as_bytes()).problems.iter().all(|it| it.code != "parser-fault"));
    }
}
