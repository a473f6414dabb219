//! What the manifest's `httpClients` say of a request.

use forge_records::{glob::Globs, manifest::HttpClient, paths, values::entries};

use crate::{Repository, http::Request};

pub struct Hints<'r, 'a> {
    repository: &'r Repository<'a>,
    /// Each with the globs that limit it.
    clients: Vec<(&'a HttpClient, Globs)>,
}

impl<'r, 'a> Hints<'r, 'a> {
    pub fn new(repository: &'r Repository<'a>) -> Self {
        let clients = entries(&repository.manifest.http_clients).iter();
        Self {
            repository,
            clients: clients.filter_map(|it| Some((it, Globs::with_contents(entries(&it.files)).ok()?))).collect(),
        }
    }

    pub fn find(&self, request: &Request) -> Option<&'a HttpClient> {
        let component = self.repository.component(request.file)?;
        let is_meant = |(client, files): &&(&HttpClient, Globs)| {
            // `api` also names the client in `api.get` and in `this.api`.
            let rest = request.client.trim_start_matches("this.").strip_prefix(&*client.id);
            let path = || paths::within(&component.root.normalized(), self.repository.path(request.file));
            client.component == component.id
                && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
                && (files.is_empty() || path().is_some_and(|path| files.matches(path)))
        };
        self.clients.iter().find(is_meant).map(|&(client, _)| client)
    }
}
