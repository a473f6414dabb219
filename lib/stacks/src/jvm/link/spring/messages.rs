//! The templates that send messages to Kafka, RabbitMQ and JMS, and the annotated methods that receive them.

use forge_link::{
    Fragment,
    events::{Bus, Events, Filter, Publisher, Subscriber},
};

use super::{
    annotations::{Annotations, spring_name},
    rabbit,
    values::Scope,
};
use crate::jvm::{
    link::check::{Checked, Sender},
    parse::java::{self, Expression, ExpressionId, Modifiers},
};

const KAFKA: Bus = Bus::broker("kafka");
const JMS: Bus = Bus::broker("jms");

pub fn may_send(name: &str) -> bool {
    matches!(name, "send" | "convertAndSend" | "convertSendAndReceive" | "sendAndReceive")
}

pub fn publisher<'a>(scope: Scope<'_, 'a>, checked: &Checked<'a>, site: &Sender, fragment: &mut Fragment) {
    let Some(call) = scope.unit().call(site.id).filter(|call| may_send(scope.parts(call).0)) else { return };
    let template = call.receiver.and_then(|receiver| scope.model.library_name(checked.types[receiver.index()]));
    let is_text = |id: ExpressionId| checked.types[id.index()].class() == Some(scope.model.library.known.string);
    let (bus, name) = match (template.map_or("", |(_, name)| name), scope.parts(call).1) {
        ("KafkaTemplate" | "KafkaOperations" | "ReplyingKafkaTemplate" | "KafkaProducer", &[first, ..]) => {
            (KAFKA, channel(scope, first).or_else(|| topic_of_record(scope, first)))
        }
        ("JmsTemplate" | "JmsOperations" | "JmsMessagingTemplate", &[first, ref rest @ ..]) => {
            (JMS, channel(scope, first).filter(|_| !rest.is_empty()))
        }
        ("RabbitTemplate" | "AmqpTemplate" | "RabbitOperations" | "RabbitMessagingTemplate", arguments) => {
            let name = match *arguments {
                [exchange, key, _, ..] if is_text(key) => rabbit::address(scope, exchange, key),
                [queue, _, ..] => channel(scope, queue),
                _ => None,
            };
            (rabbit::BUS, name)
        }
        _ => return,
    };
    let Some(name) = name else { return fragment.unresolved(site.owner, bus.name, "computed-channel", &[]) };
    let publisher =
        Publisher { file: scope.source.file, owner: site.owner, at: call.at, bus, name, wider_names: Vec::new() };
    fragment.traffic.events.publishers.push(publisher);
}

/// The topic in `new ProducerRecord<>(topic, …)`.
fn topic_of_record(scope: Scope, id: ExpressionId) -> Option<String> {
    let (scope, id) = scope.written(id);
    let Expression::New(_, call, _) = scope.unit()[id] else { return None };
    let (_, &[topic, _, ..]) = scope.parts(&scope.unit()[call]) else { return None };
    channel(scope, topic)
}

/// The name that an expression gives. A constant whose text is not kept stands for itself.
pub fn channel(scope: Scope, id: ExpressionId) -> Option<String> {
    if matches!(scope.unit()[scope.unit().untyped(id)], Expression::New(..)) {
        return None;
    }
    scope.text(id).filter(|text| !text.starts_with("#{")).or_else(|| {
        let field = scope.field(id)?;
        let (declared, owner) = (field.declared?, &scope.model[field.owner]);
        let is_constant = declared.modifiers.has(Modifiers::FINAL) && declared.modifiers.has(Modifiers::INITIALIZED);
        is_constant.then(|| format!("{}.{}.{}", owner.package, owner.name, field.name))
    })
}

pub fn listeners<'a>(scope: Scope<'_, 'a>, class: &'a java::Class, events: &mut Events) {
    let (source, file) = (scope.source, scope.source.file);
    for method in class.methods.of(&source.unit.methods) {
        let own = Annotations(scope, method.annotations);
        // Of the handlers in an annotated class, the type of a message picks one.
        let is_conditional = own.find("KafkaHandler").or_else(|| own.find("RabbitHandler")).is_some();
        for annotation in if is_conditional { Annotations(scope, class.annotations) } else { own }.iter() {
            let (bus, element) = match spring_name(annotation.ty) {
                Some("KafkaListener") => (KAFKA, "topics"),
                Some("JmsListener") => (JMS, "destination"),
                Some("RabbitListener") => (rabbit::BUS, "queues"),
                _ => continue,
            };
            let names = annotation.items(&[element]).into_iter().filter_map(|item| channel(scope, item));
            let handler = scope.model.repository.node(file, method.declaration);
            for filter in names.map(Filter::Name).chain(rabbit::declared_by(annotation)) {
                events.subscribers.push(Subscriber { file, handler, bus: bus.clone(), filter, is_conditional });
            }
        }
    }
}
