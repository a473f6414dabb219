//! Says which backends a host and port stand for.

use forge_records::{paths, scan::Origin};
use rustc_hash::FxHashMap;

use super::{
    Failure,
    backends::{Backend, BackendId},
};
use crate::http::{DeployedService, url::Port};

const LOCAL_NAMES: &[&str] = &["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "host.docker.internal"];

pub struct Hosts<'r> {
    origin: &'r Origin,
    backends: &'r [Backend<'r>],
    /// By the names that they register, in lower case.
    applications: FxHashMap<String, Vec<BackendId>>,
    /// Each Compose service with the backends that it may run.
    services: Vec<(&'r DeployedService, Vec<BackendId>)>,
}

impl<'r> Hosts<'r> {
    pub fn new(origin: &'r Origin, backends: &'r [Backend<'r>], services: &'r [DeployedService]) -> Self {
        let mut hosts = Self { origin, backends, applications: FxHashMap::default(), services: Vec::new() };
        for (id, backend) in backends.iter().enumerate() {
            if let Some(name) = &backend.setup.name {
                hosts.applications.entry(name.to_ascii_lowercase()).or_default().push(id);
            }
        }
        hosts.services = services.iter().map(|service| (service, hosts.run_by(service))).collect();
        hosts
    }

    /// `caller` is the path of the file that names the host. The backends of its own repository come before those of others.
    pub fn find(&self, name: &str, port: Port, caller: &str) -> Result<Vec<BackendId>, Failure> {
        let found = self.find_anywhere(name, port, caller)?;
        if !self.origin.is_system() || (port == Port::Unknown && LOCAL_NAMES.contains(&name)) {
            return Ok(found);
        }
        let is_own = |&id: &BackendId| self.repository_of(id) == self.origin.repository_at(caller);
        Ok(some(found.iter().copied().filter(is_own).collect()).unwrap_or(found))
    }

    fn find_anywhere(&self, name: &str, port: Port, caller: &str) -> Result<Vec<BackendId>, Failure> {
        if LOCAL_NAMES.contains(&name) {
            return match port {
                Port::Unknown => Ok(self.those(|_| true)),
                Port::Stated(port) | Port::Unstated(port) => self.on_local_port(port, caller),
            };
        }
        // Kubernetes puts the namespace after the name of a service.
        let is_in_cluster = name.ends_with(".svc.cluster.local") || name.ends_with(".svc");
        let name = if is_in_cluster { name.split('.').next().unwrap_or(name) } else { name };
        let services = self.services_near(caller, |service| service.names.iter().any(|own| own == name));
        if services.is_empty() {
            let unknown = if name.contains('.') { Failure::ForeignHost } else { Failure::UnknownHost };
            return self.applications.get(name).cloned().ok_or(unknown);
        }
        // A service's environment can set another port than its code does, and then its `ports` show that.
        let may_listen = |service: &DeployedService, backend: &Backend| match port {
            Port::Stated(port) if backend.setup.states_port => {
                service.ports.contains(&port) || backend.ports.iter().any(|own| own.is_none_or(|own| own == port))
            }
            _ => true,
        };
        let run = services
            .iter()
            .flat_map(|(service, run)| run.iter().filter(|&&id| may_listen(service, &self.backends[id])));
        let failure =
            if services.iter().all(|(_, run)| run.is_empty()) { Failure::UnknownHost } else { Failure::UnknownPort };
        some(run.copied().collect()).ok_or(failure)
    }

    fn on_local_port(&self, port: u16, caller: &str) -> Result<Vec<BackendId>, Failure> {
        let services = self.services_near(caller, |service| service.published_ports.contains(&port));
        let published: Vec<BackendId> = services.iter().flat_map(|(_, run)| run).copied().collect();
        let listening = self.those(|backend| backend.ports.contains(&Some(port)));
        let mut both: Vec<BackendId> = published.iter().copied().filter(|id| listening.contains(id)).collect();
        if self.origin.is_system() && !both.is_empty() {
            // The Compose file of one repository rules out no backend of another, except for its own callers.
            let has_service = |repository: &str| {
                services.iter().any(|(service, _)| self.origin.repository_at(&service.project) == repository)
            };
            if !has_service(self.origin.repository_at(caller)) {
                both.extend(listening.iter().filter(|&&id| !has_service(self.repository_of(id))));
            }
        }
        let unstated = || self.those(|backend| services.is_empty() && backend.ports.contains(&None));
        some(both)
            .or_else(|| some([published, listening].concat()))
            .or_else(|| some(unstated()))
            .ok_or(Failure::UnknownPort)
    }

    /// The chosen services of the nearest Compose project above the caller or, if none above has any, of all.
    fn services_near(
        &self,
        caller: &str,
        is_chosen: impl Fn(&DeployedService) -> bool,
    ) -> Vec<&(&'r DeployedService, Vec<BackendId>)> {
        let nearness =
            |service: &DeployedService| paths::within(&service.project, caller).map(|_| service.project.len());
        let mut chosen: Vec<_> = self.services.iter().filter(|(service, _)| is_chosen(service)).collect();
        let nearest = chosen.iter().filter_map(|(service, _)| nearness(service)).max();
        chosen.retain(|(service, _)| nearness(service) == nearest);
        chosen
    }

    fn run_by(&self, service: &DeployedService) -> Vec<BackendId> {
        let holds = |source: &String, backend: &Backend| {
            // What is copied may also be a part of the backend, such as its sources or its archive.
            let part = paths::within(&backend.directory, source).and_then(|part| part.split('/').next());
            paths::within(source, &backend.directory).is_some()
                || matches!(part, Some("src" | "target" | "build" | "dist"))
        };
        let built = service
            .sources
            .iter()
            .find_map(|group| some(self.those(|it| group.iter().any(|source| holds(source, it)))));
        let image = paths::file_name(&service.image).split([':', '@']).next().unwrap_or_default();
        let mut named = self.those(|backend| !image.is_empty() && backend.artifact == Some(image));
        named.extend(service.names.iter().filter_map(|name| self.applications.get(name)).flatten());
        match built {
            Some(built) => some(named.into_iter().filter(|id| built.contains(id)).collect()).unwrap_or(built),
            None => named,
        }
    }

    fn repository_of(&self, backend: BackendId) -> &'r str {
        self.origin.repository_at(&self.backends[backend].directory)
    }

    fn those(&self, is_chosen: impl Fn(&Backend) -> bool) -> Vec<BackendId> {
        (0..self.backends.len()).filter(|&id| is_chosen(&self.backends[id])).collect()
    }
}

/// The backends in order and each once, if there are any.
fn some(mut backends: Vec<BackendId>) -> Option<Vec<BackendId>> {
    backends.sort_unstable();
    backends.dedup();
    (!backends.is_empty()).then_some(backends)
}
