//! Servlet filters, interceptors and WebFlux filters that give a request another path. Their tests of a path are not
//! read, so what one does to some requests it may do to any.

use forge_link::{
    Fragment,
    http::{self, Adjustment, Detour, HOLES, Source, Stage, Target},
};

use super::values::{MOST_STEPS, Scope};
use crate::jvm::parse::java::{Call, Expression, ExpressionId, Operator, Origin};

/// The methods by which a servlet request tells its path. Spring routes by these.
const PATH_GETTERS: [&str; 4] = ["getRequestURI", "getServletPath", "getPathInfo", "getRequestURL"];

/// Reads the class of `scope`.
pub fn link(scope: Scope, class: &crate::jvm::parse::java::Class, fragment: &mut Fragment) {
    let (source, unit) = (scope.source, scope.unit());
    let mut detours = Vec::new();
    if is_request_wrapper(scope) {
        for method in class.methods.of(&unit.methods) {
            if matches!(source.name_of(method.declaration), "getRequestURI" | "getServletPath") {
                detours.extend(method.result.map_or(Some(unknown()), |path| detour(scope, path)));
            }
        }
    }
    if class.outer.is_none() && has_filter(scope) {
        for call in &unit.calls {
            match scope.parts(call) {
                ("getRequestDispatcher", &[path]) => detours.extend(detour(scope, path)),
                ("path" | "uri", &[path]) if is_mutation(scope, call) => detours.extend(detour(scope, path)),
                // A redirect to a place that is configured is one to a page for signing in.
                ("sendRedirect", &[url]) => detours
                    .extend(detour(scope, url).filter(|it| it.target != Target::Unknown || reads_path(scope, url))),
                _ => {}
            }
        }
    }
    if !detours.is_empty() && !scope.model.repository.path(source.file).contains("src/test/") {
        fragment.traffic.adjustments.extend(detours.into_iter().map(|it| (source.file, Adjustment::Detour(it))));
    }
}

/// Whether the file may have a filter or a request wrapper, which is cheap to tell.
pub fn may_be_in(source: &crate::jvm::link::model::Source) -> bool {
    const PACKAGES: [&str; 4] =
        ["jakarta.servlet", "javax.servlet", "org.springframework.web.server", "org.springframework.web.filter"];
    source.unit.imports.iter().any(|import| PACKAGES.iter().any(|it| source.text(import.1).starts_with(it)))
}

fn is_request_wrapper(scope: Scope) -> bool {
    let supertypes = scope.model.ancestry(scope.class).foreign;
    supertypes
        .iter()
        .any(|&ty| scope.model.library_name(ty).is_some_and(|(_, name)| name == "HttpServletRequestWrapper"))
}

/// A filter may be a lambda, so handing a request down a chain tells of one too.
fn has_filter(scope: Scope) -> bool {
    let (source, unit) = (scope.source, scope.unit());
    let mut methods = unit.methods.iter().map(|method| source.name_of(method.declaration));
    let mut imports = unit.imports.iter().map(|import| source.text(import.1));
    methods.any(|name| matches!(name, "doFilter" | "doFilterInternal" | "preHandle"))
        || unit.calls.iter().any(|call| source.text(call.name) == "doFilter")
        || imports.any(|it| it.ends_with(".WebFilter") || it.ends_with(".GlobalFilter") || it.ends_with("web.server"))
}

/// Whether a call is of the builder in `request.mutate().path(…)` or `mutate().request(builder -> builder.path(…))`.
fn is_mutation<'a>(scope: Scope<'_, 'a>, mut call: &'a Call) -> bool {
    let unit = scope.unit();
    for _ in 0..MOST_STEPS {
        let Some(mut receiver) = call.receiver else { return false };
        if let Expression::Local(local) = unit[receiver] {
            match unit[local].1 {
                Origin::Value(value) | Origin::FirstValue(value) => receiver = value,
                _ => return unit[local].0.is_none() && unit.calls.iter().any(|it| scope.parts(it).0 == "mutate"),
            }
        }
        let Some(inner) = unit.call(receiver) else { return false };
        if scope.parts(inner).0 == "mutate" {
            return true;
        }
        call = inner;
    }
    false
}

fn unknown() -> Detour {
    Detour { stage: Stage::Filter, source: Source::default(), target: Target::Unknown }
}

/// What giving a request this path does. `None` if it keeps its own, or is turned away.
fn detour(scope: Scope, path: ExpressionId) -> Option<Detour> {
    let (home, value) = scope.written(path);
    if let Some(call) = home.unit().call(value) {
        match home.parts(call) {
            _ if is_own_path(home, value) => return None,
            ("replace" | "replaceFirst" | "replaceAll", &[sought, _])
                if call.receiver.is_some_and(|receiver| is_own_path(home, receiver))
                    && let Some(sought) = home.text(sought).filter(|it| !it.contains('|')) =>
            {
                // Of a regular expression, only the start is sure to be in the path.
                let sought = sought.trim_start_matches('^');
                let mut end = sought.find(|it| "([\\*+?$.{".contains(it)).unwrap_or(sought.len());
                if sought[end..].starts_with(['*', '?', '{']) {
                    end = sought.floor_char_boundary(end.saturating_sub(1));
                }
                return Some(Detour { source: Source::holding(&sought[..end]), ..unknown() });
            }
            _ => {}
        }
    }
    let mut url = http::flatten(&scope.url(path));
    // A field such as `homepage` or `errorPage` that is filled at run time holds the path of a page, and of no handler.
    if url.contains(HOLES) && scope.field(path).is_some_and(|field| field.name.to_lowercase().ends_with("page")) {
        return None;
    }
    // What stands before a fixed path, and is not the request's own path, is the context path.
    if url.starts_with(HOLES) && !reads_path(scope, path) {
        url.remove(0);
    }
    Some(Detour { target: Target::of_filter(&url)?, ..unknown() })
}

fn is_own_path(scope: Scope, id: ExpressionId) -> bool {
    let (scope, id) = scope.written(id);
    scope.unit().call(id).is_some_and(|call| match scope.parts(call) {
        ("value", []) => call.receiver.and_then(|it| scope.unit().call(it)).is_some_and(|it| is_getter(scope, it)),
        _ => is_getter(scope, call),
    })
}

fn is_getter(scope: Scope, call: &Call) -> bool {
    matches!(scope.parts(call), (name, []) if PATH_GETTERS.contains(&name) || name == "getPath")
}

/// Whether the request's own path goes into the path of a URL, and not only into its query.
fn reads_path(scope: Scope, id: ExpressionId) -> bool {
    let unit = scope.unit();
    let mut pending = vec![id];
    for _ in 0..MOST_STEPS {
        let Some(id) = pending.pop() else { return false };
        if unit.call(id).is_some_and(|call| is_getter(scope, call)) {
            return true;
        }
        match unit[id] {
            Expression::Local(local) if let Origin::Value(value) | Origin::FirstValue(value) = unit[local].1 => {
                pending.push(value);
            }
            Expression::Operation(Operator::Add, parts) => {
                for &part in unit.list(parts) {
                    pending.push(part);
                    if http::flatten(&scope.url(part)).contains('?') {
                        break;
                    }
                }
            }
            _ if unit.call(id).is_some_and(|call| scope.parts(call).0 == "encode") => {}
            _ => unit.each_part(id, |part| pending.push(part)),
        }
    }
    true
}
