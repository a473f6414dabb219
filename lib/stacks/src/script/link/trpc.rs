//! tRPC. A client's type argument is its router, so a call such as `api.ferries.list.query()` names one procedure.

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, FileId};

use super::{Evaluator, Library, LibraryId, Meaning, Scope, Value, react};

/// The methods of the clients, hooks and helpers that send a request, or prepare one.
const SENDING: [&str; 20] = [
    "query",
    "mutate",
    "subscribe",
    "useQuery",
    "useLazyQuery",
    "useMutation",
    "useSubscription",
    "useInfiniteQuery",
    "useSuspenseQuery",
    "useSuspenseInfiniteQuery",
    "usePrefetchQuery",
    "queryOptions",
    "infiniteQueryOptions",
    "mutationOptions",
    "subscriptionOptions",
    "fetch",
    "fetchInfinite",
    "prefetch",
    "prefetchInfinite",
    "ensureData",
];
/// How many members and calls may lie between a client and a use of it.
const LONGEST: usize = 24;

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    for call in &evaluator.program.script(file).calls {
        let Value::Library(callee) = evaluator.value(Scope::of(file), call.callee) else { continue };
        let Some((router, path)) = path_from_client(evaluator, callee) else { continue };
        let (from, at) = (evaluator.program.repository.owner(file, call.owner), call.location().position());
        // A caller on the server runs the procedure itself.
        let mut uses = vec![(EdgeKind::Calls, &path[..])];
        if let [procedure @ .., method] = &path[..] {
            uses.push((if SENDING.contains(method) { EdgeKind::Requests } else { EdgeKind::References }, procedure));
        }
        let found =
            uses.iter().find_map(|&(kind, path)| Some((kind, procedure(evaluator, router, path)?.declaration?)));
        match (found, uses.last()) {
            (Some((kind, to)), _) => _ = fragment.edge(kind, from, to, at, Evidence::RESOLVED),
            (None, Some((EdgeKind::Requests, [.., name]))) => {
                fragment.unresolved(from, *name, "unknown-procedure", &[])
            }
            (None, _) => {}
        }
    }
}

/// The router of the client that a value is taken from, and the names of the members on the way.
fn path_from_client<'a>(evaluator: &mut Evaluator<'_, 'a>, mut id: LibraryId) -> Option<(Value<'a>, Vec<&'a str>)> {
    if !evaluator.home_module(id).is_some_and(|module| module.starts_with("@trpc/") || module.starts_with("trpc-")) {
        return None;
    }
    let (mut path, mut is_whole) = (Vec::new(), false);
    for _ in 0..LONGEST {
        match evaluator.origin(id) {
            Library::Member(holder, name) => {
                path.splice(..0, (!is_whole).then_some(name));
                id = holder;
            }
            Library::Result(callee, scope, call) => {
                let name = match evaluator.origin(callee) {
                    Library::Member(_, name) => name,
                    _ => "",
                };
                let (script, is_export) = (evaluator.script(scope), evaluator.library_export(callee).is_some());
                let router = match (name, evaluator.origin(callee), script[script[call].type_arguments].first()) {
                    ("createCaller", Library::Member(router, _), _) => Value::Library(router),
                    ("createCallerFactory", ..) => evaluator.argument(scope, call, 0),
                    ("useUtils" | "useContext" | "useTRPC" | "useTRPCClient" | "createClient" | "", ..) => {
                        (id, is_whole) = (callee, true);
                        continue;
                    }
                    (_, _, Some(&router)) if is_export => evaluator.value(scope, router),
                    ("createTRPCOptionsProxy" | "createServerSideHelpers", ..) => {
                        let options = evaluator.argument(scope, call, 0);
                        evaluator.property(options, "router")
                    }
                    _ => return None,
                };
                // The helpers and the utilities hold a client under these names.
                if let Some(&first @ ("trpc" | "client")) = path.first()
                    && entry(evaluator, router, first).is_none()
                {
                    path.remove(0);
                }
                return Some((router, path));
            }
            _ => return None,
        }
    }
    None
}

fn procedure<'a>(evaluator: &mut Evaluator<'_, 'a>, router: Value<'a>, path: &[&'a str]) -> Option<Meaning<'a>> {
    let found = path.iter().try_fold(Meaning::from(router), |holder, name| entry(evaluator, holder.value, name))?;
    let is_router = matches!(found.value, Value::Object(..)) || !parts_of(evaluator, found.value).is_empty();
    (!is_router).then_some(found)
}

fn entry<'a>(evaluator: &mut Evaluator<'_, 'a>, router: Value<'a>, name: &'a str) -> Option<Meaning<'a>> {
    if let Value::Object(..) | Value::Module(_) = router {
        return evaluator.find_member(router, name).filter(|it| it.declaration.is_some() || it.value != Value::Unknown);
    }
    let parts = parts_of(evaluator, router);
    evaluator.bounded(None, |evaluator| parts.into_iter().find_map(|part| entry(evaluator, part, name)))
}

/// What a router is made of: the record of `router`, the routers of `mergeRouters`, or what `lazy` loads.
fn parts_of<'a>(evaluator: &mut Evaluator<'_, 'a>, router: Value<'a>) -> Vec<Value<'a>> {
    let Value::Library(id) = router else { return Vec::new() };
    let Library::Result(callee, scope, call) = evaluator.origin(id) else { return Vec::new() };
    let count = evaluator.script(scope)[call].arguments.1 as usize;
    match evaluator.origin(callee) {
        Library::Member(_, "router" | "mergeRouters") => {
            (0..count).map(|it| evaluator.argument(scope, call, it)).collect()
        }
        Library::Member(_, "lazy" | "experimental_lazy") => {
            let loader = evaluator.argument(scope, call, 0);
            Vec::from_iter(react::loaded(evaluator, loader, "default").map(|loaded| loaded.value))
        }
        _ => Vec::new(),
    }
}
