//! What an application's configuration changes in how Spring matches all its paths, and in the paths of its clients.

use forge_link::{
    Fragment,
    http::{Adjustment, FinalSlash},
};

use crate::jvm::{
    link::model::{Model, Source},
    parse::java::Expression,
};

pub fn link(model: &Model, source: &Source, fragment: &mut Fragment) {
    let unit = source.unit;
    let imports = || unit.imports.iter().map(|import| source.text(import.1));
    let is_configuring = imports().any(|import| {
        import.starts_with("org.springframework.web.")
            && (import.contains(".config") || import.ends_with(".UrlHandlerFilter"))
    });
    let is_feign_hook = imports().any(|import| import == "feign.RequestInterceptor");
    let is_client_filter = imports().any(|import| import.ends_with(".client.ClientRequest"));
    if !(is_configuring || is_feign_hook || is_client_filter)
        || model.repository.path(source.file).contains("src/test/")
    {
        return;
    }
    for call in &unit.calls {
        let Some(&first) = unit.list(call.arguments).first() else { continue };
        let is_on = matches!(unit[first], Expression::True);
        let is_off = matches!(unit[first], Expression::Primitive(_));
        let adjustment = match source.text(call.name) {
            "setUseTrailingSlashMatch" | "setMatchOptionalTrailingSeparator" => {
                Adjustment::FinalSlash(if is_off { FinalSlash::Exact } else { FinalSlash::MayBeAdded })
            }
            "trailingSlashHandler" => Adjustment::FinalSlash(FinalSlash::MayBeAdded),
            "setCaseSensitive" | "setUseCaseSensitiveMatch" if !is_on => Adjustment::IgnoresCase,
            "addPathPrefix" => Adjustment::AddsPrefix,
            "uri" | "insert" if is_feign_hook => Adjustment::HooksClients,
            "url" if is_client_filter => Adjustment::HooksClients,
            _ => continue,
        };
        fragment.traffic.adjustments.push((source.file, adjustment));
    }
}
