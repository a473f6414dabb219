//! The requests of URLs that are handed over in an attribute or an option, where no call that sends them is seen.

use forge_link::http::{self, Caller, Hook, Method, Request, Url, UrlPart};
use forge_records::graph::{FileId, NodeKind, Position};

use super::{clients::methods_of, urls};
use crate::script::{
    link::{Evaluator, Scope},
    parse::{HandedUrl, Handing},
};

/// `requests` are those of the file's calls.
pub fn link(evaluator: &mut Evaluator, file: FileId, requests: &mut Vec<Request>) {
    let (repository, scope) = (evaluator.program.repository, Scope::of(file));
    let handed = &evaluator.script(scope).handed_urls;
    // A test writes down the requests that it expects.
    if handed.is_empty()
        || repository.path(file).contains("mock")
        || repository.facts(file).declarations.iter().any(|it| it.kind == NodeKind::Test)
    {
        return;
    }
    let mut lines: Vec<_> = requests.iter().map(|it| (it.location.start_line, it.location.end_line)).collect();
    lines.sort_unstable();
    let mut sent: Vec<String> = requests.iter().map(|it| reversed(&it.url)).collect();
    sent.sort_unstable();
    for &HandedUrl { kind, name, url, method, owner, line, column } in handed {
        let is_sure = matches!(kind, Handing::Form | Handing::Upload);
        let latest = lines[..lines.partition_point(|&(start, _)| start <= line)].last();
        if !is_sure && latest.is_some_and(|&(_, end)| line <= end) {
            continue;
        }
        let [url, stated] = [url, method].map(|expr| evaluator.constant(scope, expr));
        let mut hooks = if is_sure { Vec::new() } else { vec![Hook::Unread, Hook::Possible] };
        hooks.extend((!is_sure && !method.is_some()).then_some(Hook::DefaultMethod));
        let method = match (kind, &methods_of(evaluator, stated)[..]) {
            (_, &[only]) if method.is_some() => Some(only),
            (Handing::Form, _) if !method.is_some() => Some(Method::Get),
            (Handing::Upload, _) if !method.is_some() => Some(Method::Post),
            _ => None,
        };
        for url in urls::fold_each(evaluator, url) {
            let (text, ending) = (http::flatten(&url), reversed(&url));
            let is_sent = sent.get(sent.partition_point(|it| *it < ending)).is_some_and(|it| it.starts_with(&ending));
            let is_api = text.trim_start_matches(http::HOLES).starts_with("/api/");
            if !text.contains('/') || !is_sure && (is_sent || kind == Handing::Vague && !is_api) {
                continue;
            }
            // An option may go to a client that has a base, and the browser sends an action as it is.
            let has_base = !is_sure && !is_api && matches!(url.first(), Some(UrlPart::Text(_)));
            requests.push(Request {
                file,
                location: Position { line, column }.into(),
                owner: repository.owner(file, owner),
                method,
                base: if has_base { vec![UrlPart::Unknown] } else { Url::new() },
                url,
                client: evaluator.name(scope, name).to_owned(),
                caller: Caller::Script,
                hooks: hooks.clone(),
            });
        }
    }
}

/// URLs that end alike are neighbours when these are sorted.
fn reversed(url: &[UrlPart]) -> String {
    http::flatten(url).chars().rev().collect()
}
