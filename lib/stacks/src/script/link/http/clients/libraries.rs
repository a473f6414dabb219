//! Which values of the platform and of libraries are clients. Start at [`Client::of`].

use forge_link::http::{Method, UrlPart};

use super::{Client, Style};
use crate::script::{
    link::{Evaluator, Library, LibraryId, Scope, Value, http::verb},
    parse::{CallId, CallKind},
};

impl Client {
    pub fn of<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Option<Self> {
        match value {
            Value::Library(id) => evaluator.bounded(None, |evaluator| Self::of_library(evaluator, id)),
            Value::All(parts) | Value::Either(parts) => {
                evaluator.parts(parts).into_iter().find_map(|part| Self::of(evaluator, part))
            }
            _ => None,
        }
    }

    fn of_library(evaluator: &mut Evaluator, id: LibraryId) -> Option<Self> {
        if let Some(client) = evaluator.library_export(id).and_then(Self::exported) {
            return Some(client);
        }
        match evaluator.origin(id) {
            Library::Member(owner, name) => match (evaluator.library_export(owner), name) {
                (Some(("", "navigator")), "sendBeacon") => Some(Self::new(Style::Fetch).with(Method::Post)),
                (Some(("", "cy")), "request") => Some(Self::new(Style::Cypress)),
                (Some(("", "uni" | "wx") | ("@tarojs/taro", "default")), "request") => Some(Self::new(Style::Jquery)),
                (Some(("", "uni" | "wx") | ("@tarojs/taro", "default")), "uploadFile") => {
                    Some(Self::new(Style::Jquery).with(Method::Post))
                }
                _ => Self::of(evaluator, Value::Library(owner)).filter(|it| it.method.is_none())?.member(name),
            },
            Library::Result(callee, scope, call) => Self::made_by(evaluator, callee, scope, call),
            _ => None,
        }
    }

    fn exported((module, name): (&str, &str)) -> Option<Self> {
        // All that a type says of an instance is that something configured it.
        let typed = |style| Self { base: vec![UrlPart::Environment], ..Self::new(style) };
        Some(match (module, name) {
            ("" | "undici" | "cross-fetch" | "whatwg-fetch", "fetch")
            | ("node-fetch" | "cross-fetch" | "isomorphic-fetch" | "isomorphic-unfetch" | "unfetch", "default")
            | ("dva/fetch", "default")
            | ("@microsoft/fetch-event-source", "fetchEventSource") => Self::new(Style::Fetch),
            ("", "EventSource") | ("event-source-polyfill", "EventSourcePolyfill") => {
                Self::new(Style::Fetch).with(Method::Get)
            }
            ("" | "#app" | "#imports" | "nuxt/app" | "@vueuse/core", "$fetch" | "useFetch" | "useLazyFetch")
            | ("ofetch", "ofetch" | "$fetch") => Self::new(Style::Ofetch),
            ("axios" | "redaxios", "default") | ("", "axios") => Self::new(Style::Axios),
            ("ky" | "got" | "umi-request", "default") => Self::new(Style::Ky),
            ("@angular/common/http", "HttpClient") => Self::new(Style::Angular),
            ("@angular/common/http", "httpResource") => Self::new(Style::Resource),
            ("jquery", "default") | ("", "$" | "jQuery") => Self::new(Style::JqueryItself),
            ("superagent", "default") => Self::new(Style::Superagent),
            ("axios", "AxiosInstance" | "Axios")
            | ("@nuxtjs/axios", "NuxtAxiosInstance")
            | ("", "$axios")
            | ("@nestjs/axios", "HttpService")
            | ("umi" | "@umijs/max", "request") => typed(Style::Axios),
            ("ofetch" | "nitropack", "$Fetch") => typed(Style::Ofetch),
            ("ky", "KyInstance") => typed(Style::Ky),
            _ => return None,
        })
    }

    pub(super) fn member(self, name: &str) -> Option<Self> {
        // Nuxt's axios module has `$get` beside `get`, and axios has `postForm` beside `post`.
        let method = verb(name.trim_start_matches('$').trim_end_matches("Form"));
        match (self.style, name) {
            (Style::Axios, "request" | "$request" | "default")
            | (Style::Ofetch, "raw")
            | (Style::Angular, "request")
            | (Style::Resource, "text" | "blob" | "arrayBuffer") => Some(self),
            (Style::Xhr, "open") => Some(Self::new(Style::Superagent)),
            (Style::JqueryItself, "ajax") => Some(Self::new(Style::Jquery)),
            (Style::JqueryItself, "get" | "getJSON") => Some(Self::new(Style::Jquery).with(Method::Get)),
            (Style::JqueryItself, "post") => Some(Self::new(Style::Jquery).with(Method::Post)),
            (Style::Axios | Style::Angular | Style::Ky | Style::Supertest | Style::Superagent, _) => {
                Some(self.with(method?))
            }
            (Style::Capitals, _) if name.starts_with(char::is_uppercase) => Some(self.with(name.parse().ok()?)),
            _ => None,
        }
    }

    fn made_by(evaluator: &mut Evaluator, callee: LibraryId, scope: Scope, call: CallId) -> Option<Self> {
        let client = match (evaluator.library_export(callee), evaluator.origin(callee)) {
            (Some(("supertest", "default" | "agent")), _) => return Some(Self::new(Style::Supertest)),
            (Some(("superagent", "agent")), _) => return Some(Self::new(Style::Superagent)),
            (Some(("", "XMLHttpRequest")), _) => return Some(Self::new(Style::Xhr)),
            (Some((_, "useRequestFetch")), _) => return Some(Self::new(Style::Ofetch)),
            (Some(("openapi-fetch", "default") | ("alova", "createAlova")), _) => Self::new(Style::Capitals),
            (_, Library::Member(owner, "create" | "extend")) => {
                Self::of(evaluator, Value::Library(owner)).filter(|client| client.style != Style::JqueryItself)?
            }
            // A package that adds retries, a cache or cookies gives back the client that it was given.
            (Some((module, _)), _) if module.contains("fetch") || module.contains("axios") => {
                let given = evaluator.argument(scope, call, 0);
                return Self::of(evaluator, given).filter(|_| evaluator.script(scope)[call].kind == CallKind::Call);
            }
            _ => return None,
        };
        let options = evaluator.argument(scope, call, 0);
        let base = client.base_in(evaluator, options, true);
        let client = client.with_options(evaluator, options);
        Some(Self { base: base.unwrap_or(client.base), instance: Some((scope.file, call)), ..client })
    }

    fn with(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }
}
