//! Requests whose URL depends on how their object was made, as in the methods of a base class that is given `'/users'`.
//! Start at [`settle`].
//!
//! The file that holds such a method reports a [`Template`], and each file that calls it an [`Instance`]. Only all of them
//! together say whether the request stays where it is written or moves to the callers.

use std::ops::Range;

use forge_records::graph::{FileId, NodeId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Request, Traffic, UrlPart};

/// A call that sends requests, and reads something that was settled before its function was called.
#[derive(Serialize, Deserialize)]
pub struct Template {
    pub file: FileId,
    /// Tells it from the other templates of its file.
    pub call: u32,
    /// Where its requests are among those of its fragment.
    pub requests: Range<usize>,
}

/// What a template sends at one call of its method.
#[derive(Serialize, Deserialize)]
pub struct Instance {
    /// The file and call of the template.
    pub template: (FileId, u32),
    /// Empty if the object is not known there.
    pub requests: Vec<Request>,
}

/// All that one fragment says of HTTP.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub traffic: Traffic,
    pub templates: Vec<Template>,
    pub instances: Vec<Instance>,
}

impl Report {
    pub fn renumber(&mut self, file: impl Fn(FileId) -> FileId, node: impl Fn(NodeId) -> NodeId) {
        self.traffic.renumber(&file, &node);
        for template in &mut self.templates {
            template.file = file(template.file);
        }
        for instance in &mut self.instances {
            instance.template.0 = file(instance.template.0);
            instance.requests.iter_mut().for_each(|request| request.renumber(&file, &node));
        }
    }
}

/// Adds the traffic of the reports to `all`, with the requests of each template in the place where most is known of them.
pub(crate) fn settle(mut reports: Vec<Report>, all: &mut Traffic) {
    let mut sites: FxHashMap<(FileId, u32), Vec<Site>> = FxHashMap::default();
    let mut templates = Vec::new();
    for (index, report) in reports.iter_mut().enumerate() {
        for Instance { template, requests } in report.instances.drain(..) {
            sites.entry(template).or_default().push(Site { report: index, requests });
        }
        templates.extend(report.templates.drain(..).map(|template| (index, template)));
    }
    templates.sort_by_key(|(_, template)| (template.file, template.call));
    for (home, Template { file, call, requests }) in templates {
        let Some(sites) = sites.remove(&(file, call)) else { continue };
        for site in sites_to_repeat(&mut reports[home].traffic.requests[requests], sites) {
            reports[site.report].traffic.requests.extend(site.requests);
        }
    }
    reports.into_iter().for_each(|report| all.absorb(report.traffic));
}

struct Site {
    /// The place of the caller's report.
    report: usize,
    requests: Vec<Request>,
}

/// Corrects the `general` requests of a template by what its sites say, and returns those that make requests of their own.
fn sites_to_repeat(general: &mut [Request], mut sites: Vec<Site>) -> Vec<Site> {
    let count = sites.len();
    sites.retain(|site| !site.requests.is_empty() && !are_alike(&site.requests, general));
    if sites.len() < count {
        return sites;
    }
    let is_agreed = sites.iter().all(|site| are_alike(&site.requests, &sites[0].requests));
    // The method has the route, and its object only the base, so the request stays where it is written.
    if is_agreed && sites[0].requests.len() == general.len() && general.iter().all(ends_in_own_words) {
        for (general, told) in general.iter_mut().zip(sites[0].requests.drain(..)) {
            (general.method, general.base, general.url) = (told.method, told.base, told.url);
            general.hooks = told.hooks;
        }
        return Vec::new();
    }
    general.iter_mut().for_each(|request| request.url = vec![UrlPart::Unknown]);
    sites
}

fn are_alike(these: &[Request], those: &[Request]) -> bool {
    these.len() == those.len() && these.iter().zip(those).all(|(one, other)| one.is_like(other))
}

/// Whether a word of the path follows all that is unknown at its start.
fn ends_in_own_words(request: &Request) -> bool {
    let is_word = |part: &UrlPart| matches!(part, UrlPart::Text(text) if text.contains(char::is_alphabetic));
    let path = request.url.split(|part| matches!(part, UrlPart::Text(text) if text.starts_with('?'))).next();
    let is_resource_unknown = matches!(&request.url[..], [UrlPart::Text(_), UrlPart::Unknown, ..]);
    path.is_some_and(|path| path.iter().skip(usize::from(is_resource_unknown)).any(is_word))
}
