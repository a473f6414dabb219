//! Turns oxc's syntax tree into a [`Script`]. Start at [`Lowerer::block`].

mod angular;
mod branches;
mod calls;
mod classes;
mod expressions;
mod flow;
mod functions;
mod guards;
mod handed;
mod handlers;
mod jsx;
mod modules;
mod objects;
mod procedures;
mod routes;
mod statements;
mod test_cases;
mod types;
mod variables;
mod vue;

use std::{collections::BTreeMap, mem, ops::Range};

use forge_parse::{DeclarationId, FactsBuilder, NewDeclaration, Str, sites};
use forge_records::graph::{NodeKind, Position, SymbolKind};
use oxc_ast::ast::{self, BindingIdentifier, IdentifierReference};
use oxc_semantic::{Scoping, SymbolId};
use oxc_span::{SourceType, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{
    ir::*,
    literals,
    syntax::{self, Fault},
};

/// Anything nested deeper is left out, which bounds the recursion here and in the linker.
const DEEPEST: u32 = 2_000;

type List = SmallVec<[ExprId; 8]>;

pub struct Lowerer<'b, 't> {
    pub builder: &'b mut FactsBuilder<'t>,
    pub script: Script,
    /// What a name means where its own block does not declare it. Each block adds its top level.
    pub outer_names: FxHashMap<Str, BindingId>,
    /// The declaration that uses belong to and that new declarations are children of.
    pub owner: Option<DeclarationId>,
    pub this: ExprId,

    /// Where the current block starts in the file.
    offset: usize,
    scoping: Scoping,
    /// The binding of each symbol of the current block that has been met.
    symbols: Vec<Option<BindingId>>,
    binding_exprs: Vec<ExprId>,
    shared_exprs: FxHashMap<Expr, ExprId>,
    /// The expressions that are or hold a function with an untyped parameter.
    wanting_context: FxHashSet<ExprId>,
    /// Members that are assigned to a variable or, with `true`, to its prototype.
    attached: BTreeMap<(BindingId, bool), Vec<Member>>,
    /// What is assigned to variables that have neither a type nor an initial value.
    assigned: BTreeMap<BindingId, List>,
    /// What is known of expressions at this point: each with its narrowed form, the latest last.
    narrowed: Vec<(ExprId, ExprId)>,
    /// The tests of parameters that lead to this point, the innermost last.
    branches: Vec<Guard>,
    flow: flow::Flow,
    /// The innermost name around this point that speaks of sending. See [`Self::under_name`].
    sender: Option<Str>,
    enclosing: Enclosing,
    /// What the open functions return.
    returned: Vec<ExprId>,
    /// The bindings of the open conditional types' `infer`s.
    inferred: Vec<ExprId>,
    /// What the open classes assign to members of `this`.
    assigned_fields: Vec<Member>,
    /// The exports of the innermost open namespace.
    namespace: Option<Vec<Member>>,
    /// The component's instance, while its template is lowered.
    template_instance: Option<ExprId>,
    /// The inline templates of Angular components, which are lowered after the code around them.
    inline_templates: Vec<(ClassId, Range<usize>)>,
    is_module: bool,
    depth: u32,
}

/// What the code being lowered stands in.
#[derive(Clone, Copy, Default)]
struct Enclosing {
    function: Option<FunctionId>,
    class: Option<ClassId>,
    /// The value of `super`.
    base: ExprId,
}

impl<'b, 't> Lowerer<'b, 't> {
    pub fn new(builder: &'b mut FactsBuilder<'t>) -> Self {
        let expected = builder.text.len() / 48;
        Self {
            builder,
            script: Script { exprs: ExprId::FIXED.to_vec(), ..Script::default() },
            outer_names: FxHashMap::default(),
            owner: None,
            this: ExprId::UNKNOWN,
            offset: 0,
            scoping: Scoping::default(),
            symbols: Vec::new(),
            binding_exprs: Vec::new(),
            shared_exprs: FxHashMap::with_capacity_and_hasher(expected, Default::default()),
            wanting_context: FxHashSet::default(),
            attached: BTreeMap::new(),
            assigned: BTreeMap::new(),
            narrowed: Vec::new(),
            branches: Vec::new(),
            flow: flow::Flow::default(),
            sender: None,
            enclosing: Enclosing::default(),
            returned: Vec::new(),
            inferred: Vec::new(),
            assigned_fields: Vec::new(),
            namespace: None,
            template_instance: None,
            inline_templates: Vec::new(),
            is_module: false,
            depth: 0,
        }
    }

    /// Adds the statements that fill `range` of the file.
    pub fn block(&mut self, range: Range<usize>, source_type: SourceType) {
        let text = self.builder.text;
        self.with_program(&text[range.clone()], range.start, source_type, |lowerer, program| {
            lowerer.statements(&program.body);
            for (index, binding) in lowerer.symbols.iter().enumerate() {
                if let Some(binding) = *binding
                    && lowerer.is_top_level(SymbolId::from_usize(index))
                {
                    lowerer.outer_names.insert(lowerer.script[binding].name, binding);
                }
            }
        });
    }

    /// Parses `text` as if it stood at `offset` in the file, reports its errors, and lets `lower` add it.
    pub fn with_program(
        &mut self,
        text: &str,
        offset: usize,
        source_type: SourceType,
        lower: impl FnOnce(&mut Self, &ast::Program),
    ) {
        let outcome = syntax::parse(text, source_type, |program, scoping| {
            self.begin_block(offset, scoping);
            lower(self, program);
        });
        self.report_fault(outcome, |at| offset + at);
    }

    fn begin_block(&mut self, offset: usize, scoping: Scoping) {
        self.symbols.clear();
        self.symbols.resize(scoping.symbols_len(), None);
        (self.offset, self.scoping) = (offset, scoping);
    }

    /// `locate` turns an offset in the text that was parsed into one in the file.
    fn report_fault(&mut self, outcome: Result<(), Fault>, locate: impl FnOnce(usize) -> usize) {
        match outcome {
            Ok(()) => {}
            Err(Fault::TooDeep) => self.report_depth(),
            Err(Fault::Syntax(at)) => self.builder.error("syntax-error", Some(locate(at)), "the syntax is not valid"),
        }
    }

    /// The compiler makes the top level of a file without imports and exports global.
    pub fn share_top_level_unless_module(&mut self) {
        if !self.is_module {
            let names = self.outer_names.iter().map(|(&name, binding)| (name, self.binding_exprs[binding.0 as usize]));
            self.script.globals.extend(names);
            self.script.globals.sort_unstable();
        }
    }

    pub fn finish(mut self) -> Script {
        self.inline_templates();
        self.note_vue_definitions();
        self.settle_variables();
        let Self { mut script, builder, .. } = self;
        // The last assignment to an export wins, and the sort is stable.
        script.exports.reverse();
        script.exports.sort_by(|a, b| builder[a.0].cmp(&builder[b.0]));
        script.exports.dedup_by_key(|(name, _)| *name);
        script.decorators.sort_by_key(|&(target, _)| target);
        script.contexts.sort_by_key(|&(expr, _)| expr);
        let mut uses = mem::take(&mut script.uses);
        uses.retain(|it| match script[it.expr] {
            Expr::Binding(binding) => may_name_declaration(&script, binding),
            _ => true,
        });
        Script { uses, ..script }
    }

    /// Adds a row of its own.
    pub fn push(&mut self, expr: Expr) -> ExprId {
        self.script.exprs.push(expr);
        ExprId(self.script.exprs.len() as u32 - 1)
    }

    /// The row of an expression that means the same wherever it stands.
    pub fn share(&mut self, expr: Expr) -> ExprId {
        let exprs = &mut self.script.exprs;
        *self.shared_exprs.entry(expr).or_insert_with(|| {
            exprs.push(expr);
            ExprId(exprs.len() as u32 - 1)
        })
    }

    pub fn list(&mut self, items: &[ExprId]) -> Exprs {
        let start = if items.is_empty() { 0 } else { self.script.lists.len() as u32 };
        self.script.lists.extend_from_slice(items);
        Exprs(start, items.len() as u32)
    }

    /// `kind` of the items, or the only item.
    fn combine(&mut self, kind: fn(Exprs) -> Expr, items: &[ExprId]) -> ExprId {
        match items {
            [] => ExprId::NOTHING,
            [first, rest @ ..] if rest.iter().all(|other| other == first) => *first,
            _ => {
                let items = self.list(items);
                self.push(kind(items))
            }
        }
    }

    pub fn members(&mut self, members: &[Member]) -> Members {
        self.script.members.extend_from_slice(members);
        Members((self.script.members.len() - members.len()) as u32, members.len() as u32)
    }

    pub fn object_of(&mut self, members: &[Member]) -> ExprId {
        let members = self.members(members);
        self.push(Expr::Object(members))
    }

    pub fn string(&mut self, text: &str) -> ExprId {
        let Some(text) = literals::kept(text) else {
            let Some((before, after)) = literals::around_key(text) else { return ExprId::PRIMITIVE };
            let mut parts = List::from_slice(&[self.string(before), ExprId::PRIMITIVE]);
            parts.extend((!after.is_empty()).then(|| self.string(after)));
            return self.joined(&parts);
        };
        let text = self.builder.intern(&text);
        self.share(Expr::String(text))
    }

    pub fn member_of(&mut self, object: ExprId, name: &str) -> ExprId {
        let name = self.builder.intern(name);
        self.share(Expr::Member(object, name))
    }

    pub fn new_binding(&mut self, binding: Binding) -> BindingId {
        let id = BindingId(self.script.bindings.len() as u32);
        self.script.bindings.push(binding);
        let expr = self.push(Expr::Binding(id));
        self.binding_exprs.push(expr);
        id
    }

    pub fn binding_expr(&self, binding: BindingId) -> ExprId {
        self.binding_exprs[binding.0 as usize]
    }

    /// A binding is made when its name is first met, which may be before its declaration.
    fn symbol_binding(&mut self, symbol: SymbolId) -> BindingId {
        if let Some(binding) = self.symbols[symbol.index()] {
            return binding;
        }
        let name = self.builder.intern(self.scoping.symbol_name(symbol));
        let kind = if self.scoping.symbol_is_mutated(symbol) { BindingKind::Reassigned } else { BindingKind::Constant };
        let is_top_level = self.is_top_level(symbol);
        let binding = self.new_binding(Binding { name, kind, is_top_level, ..Binding::default() });
        *self.symbols[symbol.index()].insert(binding)
    }

    fn binding(&mut self, identifier: &BindingIdentifier) -> BindingId {
        match identifier.symbol_id.get() {
            Some(symbol) => self.symbol_binding(symbol),
            None => self.new_binding(Binding::default()),
        }
    }

    /// Makes a new binding in any case, since those of one list must be neighbours.
    fn next_binding(&mut self, identifier: Option<&BindingIdentifier>, kind: BindingKind) -> BindingId {
        let name = self.builder.intern(identifier.map_or("", |identifier| &identifier.name));
        let binding = self.new_binding(Binding { name, kind, ..Binding::default() });
        if let Some(symbol) = identifier.and_then(|identifier| identifier.symbol_id.get()) {
            self.symbols[symbol.index()] = Some(binding);
        }
        binding
    }

    fn is_top_level(&self, symbol: SymbolId) -> bool {
        self.scoping.symbol_scope_id(symbol) == self.scoping.root_scope_id()
    }

    fn symbol_of(&self, identifier: &IdentifierReference) -> Option<SymbolId> {
        self.scoping.get_reference(identifier.reference_id.get()?).symbol_id()
    }

    /// What an identifier is bound to. This records no use.
    fn name(&mut self, identifier: &IdentifierReference) -> ExprId {
        match self.symbol_of(identifier) {
            Some(symbol) => {
                let binding = self.symbol_binding(symbol);
                self.binding_expr(binding)
            }
            None if identifier.name == "undefined" => ExprId::NOTHING,
            None => self.outer_name(&identifier.name),
        }
    }

    /// Like [`Self::name`], for a name that stands as a value.
    fn value_name(&mut self, identifier: &IdentifierReference) -> ExprId {
        let is_free = self.template_instance.is_some() && self.symbol_of(identifier).is_none();
        is_free.then(|| self.template_name(&identifier.name)).flatten().unwrap_or_else(|| self.name(identifier))
    }

    /// What a name that the current block does not declare is bound to.
    pub fn outer_name(&mut self, name: &str) -> ExprId {
        let name = self.builder.intern(name);
        match self.outer_names.get(&name) {
            Some(&binding) => self.binding_expr(binding),
            None => self.share(Expr::Unbound(name)),
        }
    }

    fn is_unbound(&self, expr: ExprId, name: &str) -> bool {
        matches!(self.script[expr], Expr::Unbound(unbound) if &self.builder[unbound] == name)
    }

    /// Records a use of the name that starts at `at` in the current block.
    fn record_use(&mut self, kind: UseKind, expr: ExprId, at: u32) {
        let is_worthwhile = match self.script[expr] {
            Expr::Binding(binding) => {
                matches!(self.script[binding].kind, BindingKind::Constant | BindingKind::Reassigned)
            }
            Expr::Member(object, _) => object > ExprId::NOTHING,
            Expr::Unbound(_) | Expr::Import(..) | Expr::Call(_) => true,
            _ => false,
        };
        if is_worthwhile {
            let Position { line, column } = self.position(at);
            self.script.uses.push(Use { kind, expr, owner: self.owner, line, column });
        }
    }

    /// Notes where `expr` stands if a function in it needs to know, and says whether one does.
    fn give_context(&mut self, expr: ExprId, context: Context) -> bool {
        if let Expr::Either(options) = self.script[expr] {
            let options = List::from_slice(&self.script[options]);
            return options.into_iter().filter(|&option| self.give_context(option, context)).count() > 0;
        }
        let is_wanted = matches!(self.script[expr], Expr::Function(_) | Expr::Object(_) | Expr::Array(_))
            && self.wanting_context.remove(&expr);
        self.script.contexts.extend(is_wanted.then_some((expr, context)));
        is_wanted
    }

    fn declare(&mut self, kind: SymbolKind, name: &str, at: u32, extent: Span, signature: &str) -> DeclarationId {
        self.declare_node(NodeKind::Symbol, Some(kind), name, at, extent, signature)
    }

    fn declare_node(
        &mut self,
        kind: NodeKind,
        symbol_kind: Option<SymbolKind>,
        name: &str,
        at: u32,
        extent: Span,
        signature: &str,
    ) -> DeclarationId {
        let (parent, at, extent) = (self.owner, self.offset + at as usize, self.range(extent));
        // A test's title may quote a URL, and so may a literal type.
        let (name, signature) = (&*sites::without_foreign_paths(name), &*sites::without_foreign_paths(signature));
        self.builder.declare(NewDeclaration { kind, symbol_kind, name, suffix: "", parent, at, extent, signature })
    }

    /// Runs `lower` with `declaration`, if there is one, as the owner.
    fn inside<T>(&mut self, declaration: Option<DeclarationId>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.owner;
        self.owner = declaration.or(outer);
        let result = lower(self);
        self.owner = outer;
        result
    }

    /// Runs `lower` one level deeper, unless that is too deep.
    fn nested(&mut self, lower: impl FnOnce(&mut Self) -> ExprId) -> ExprId {
        if self.depth == DEEPEST {
            self.report_depth();
            return ExprId::UNKNOWN;
        }
        self.depth += 1;
        let expr = lower(self);
        self.depth -= 1;
        expr
    }

    fn report_depth(&mut self) {
        self.builder.error("too-deep", None, "the code is nested too deeply to be read whole");
    }

    fn position(&self, at: u32) -> Position {
        self.builder.lines.position(self.offset + at as usize)
    }

    fn range(&self, span: Span) -> Range<usize> {
        self.offset + span.start as usize..self.offset + span.end as usize
    }

    fn text(&self, span: Span) -> &'t str {
        self.builder.text.get(self.range(span)).unwrap_or_default()
    }
}

/// Whether a name is that of a declaration, or may be another name for one.
fn may_name_declaration(script: &Script, binding: BindingId) -> bool {
    let Binding { kind, annotation, value, declaration, as_type, .. } = script[binding];
    let is_alias = kind == BindingKind::Constant
        && !annotation.is_some()
        && matches!(script[value], Expr::Import(..) | Expr::Module(_) | Expr::Member(..) | Expr::Binding(_));
    declaration.is_some() || as_type.is_some() || is_alias
}
