//! How RabbitMQ's exchanges lead to its queues. A message to an exchange is named `exchange/key`.

use forge_link::events::{Binding, Bus, Filter};

use super::{
    annotations::{Annotation, Annotations},
    messages::channel,
    values::{MOST_STEPS, Scope},
};
use crate::jvm::{
    link::check::{Checked, Sender},
    parse::java::{Expression, ExpressionId, Origin},
};

pub const BUS: Bus = Bus::broker("rabbitmq");

/// The exchange without a name gives each message to the queue that its key names.
pub fn address(scope: Scope, exchange: ExpressionId, key: ExpressionId) -> Option<String> {
    match (channel(scope, exchange)?, channel(scope, key)) {
        (exchange, key) if exchange.is_empty() => key,
        (exchange, key) => Some(format!("{exchange}/{}", key.as_deref().unwrap_or("{}"))),
    }
}

/// Without a key, the exchange gives every message to every queue.
fn filter(exchange: &str, key: Option<&str>) -> Filter {
    Filter::Pattern(format!("{exchange}/{}", key.unwrap_or("#").replace('#', "**")))
}

/// What a listener hears by the queues and bindings that its own annotation declares.
pub fn declared_by(listener: Annotation) -> Vec<Filter> {
    let scope = listener.scope;
    let name_of = |it: Annotation| channel(scope, it.value(&["value", "name"])?);
    let mut queues = listener.nested("queuesToDeclare");
    let mut filters = Vec::new();
    for binding in listener.nested("bindings") {
        queues.extend(binding.nested("value"));
        let Some(&exchange) = binding.nested("exchange").first() else { continue };
        let Some(name) = name_of(exchange) else { continue };
        let kind = exchange.value(&["type"]).and_then(|it| scope.text(it).or_else(|| scope.source.dotted(it)));
        if kind.is_some_and(|kind| kind.to_ascii_lowercase().ends_with("fanout")) {
            filters.push(filter(&name, None));
        }
        let keys = binding.items(&["key"]).into_iter().filter_map(|key| channel(scope, key));
        filters.extend(keys.map(|key| filter(&name, Some(&key))));
    }
    filters.extend(queues.into_iter().filter_map(name_of).map(Filter::Name));
    filters
}

/// Reads `BindingBuilder.bind(queue).to(exchange).with(key)`.
pub fn binding<'a>(scope: Scope<'_, 'a>, checked: &Checked<'a>, site: &Sender) -> Option<Binding> {
    let unit = scope.unit();
    let last = unit.call(site.id)?;
    let (to, key) = match scope.parts(last) {
        ("with", &[key]) => (unit.call(last.receiver?)?, Some(key)),
        _ => (last, None),
    };
    let (("bind", &[queue]), ("to", &[exchange])) = (scope.parts(unit.call(to.receiver?)?), scope.parts(to)) else {
        return None;
    };
    let key = match key {
        Some(key) => Some(channel(scope, key)?),
        None if scope.model.library_name(checked.types[exchange.index()])?.1 == "FanoutExchange" => None,
        None => return None,
    };
    let filter = filter(&declared_name(scope, exchange)?, key.as_deref());
    Some(Binding { file: scope.source.file, bus: BUS, filter, to: declared_name(scope, queue)? })
}

/// The name that a queue or exchange is made with, by its constructor or by the first call of its builder.
fn declared_name(scope: Scope, id: ExpressionId) -> Option<String> {
    let (scope, id) = scope.written(id);
    let (scope, mut id) = injected(scope, id).map_or((scope, id), |bean| scope.written(bean));
    let unit = scope.unit();
    for _ in 0..MOST_STEPS {
        let (Expression::New(_, call, _) | Expression::Call(call)) = unit[unit.untyped(id)] else { return None };
        match unit[call].receiver.filter(|&receiver| unit.call(receiver).is_some()) {
            Some(receiver) => id = receiver,
            None => return channel(scope, *scope.parts(&unit[call]).1.first()?),
        }
    }
    None
}

/// What the bean method of the same class returns that fills a parameter: by its qualifier, or as the only one of its type.
fn injected(scope: Scope, id: ExpressionId) -> Option<ExpressionId> {
    let (unit, types) = (scope.unit(), scope.model.types(scope.source));
    let Expression::Local(local) = unit[id] else { return None };
    let (Some(wanted), Origin::Parameter(annotations)) = (unit[local].0, unit[local].1) else { return None };
    let qualifier = Annotations(scope, annotations).find("Qualifier").map(|it| scope.text(it.value(&["value"])?));
    let mut beans = scope.model.source_of(scope.class)?.1.methods.of(&unit.methods).iter().filter(|method| {
        method.returns.is_some_and(|returns| types[returns.index()].has_same_erasure(types[wanted.index()]))
            && Annotations(scope, method.annotations).find("Bean").is_some()
            && qualifier
                .as_ref()
                .is_none_or(|it| it.as_ref().is_some_and(|it| super::beans::has_name(scope, method, it)))
    });
    beans.next().filter(|_| beans.next().is_none())?.result
}
