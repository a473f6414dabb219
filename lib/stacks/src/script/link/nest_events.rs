//! Nest's events: what an `EventEmitter2` emits, and the methods that `@OnEvent` marks.

use forge_link::{
    Fragment,
    events::{Bus, Filter, Publisher, Subscriber},
};
use forge_records::graph::FileId;

use super::{Evaluator, Library, Scope, Value};

const BUS: Bus = Bus::local("nest");

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    let (program, scope) = (evaluator.program, Scope::of(file));
    let script = program.script(file);
    for (id, call) in script.call_ids().zip(&script.calls) {
        let Value::Library(callee) = evaluator.value(scope, call.callee) else { continue };
        let Library::Member(holder, verb @ ("emit" | "emitAsync" | "OnEvent")) = evaluator.origin(callee) else {
            continue;
        };
        // An emitter that is made with `new` is not the application's.
        let is_shared = verb == "OnEvent" || evaluator.library_export(holder).is_some();
        if !is_shared || !matches!(evaluator.home_module(holder), Some("@nestjs/event-emitter" | "eventemitter2")) {
            continue;
        }
        let (owner, written) = (program.repository.owner(file, call.owner), evaluator.argument(scope, id, 0));
        let is_list = verb == "OnEvent" && matches!(written, Value::Array(..));
        for name in if is_list { evaluator.items(written) } else { evaluator.options(written).into_vec() } {
            let events = &mut fragment.traffic.events;
            match evaluator.text(name) {
                None => fragment.unresolved(owner, BUS.name, "computed-channel", &[]),
                Some(name) if verb == "OnEvent" => {
                    let filter = Filter::Pattern(name);
                    events.subscribers.push(Subscriber {
                        file,
                        handler: owner,
                        bus: BUS,
                        filter,
                        is_conditional: false,
                    });
                }
                Some(name) => {
                    let at = call.location().position();
                    events.publishers.push(Publisher { file, owner, at, bus: BUS, name, wider_names: Vec::new() });
                }
            }
        }
    }
}
