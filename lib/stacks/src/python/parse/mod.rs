//! Reads Python with Ruff's parser, and lowers it to a [`Module`]. Start at [`parse`].

mod assignments;
mod calls;
mod conditions;
mod definitions;
mod expressions;
pub mod ir;
mod literals;
pub mod project;
mod scopes;
mod statements;
mod strings;
pub mod syntax;
mod test_cases;

use forge_parse::{DeclarationId, FactsBuilder, Str};
use forge_records::graph::Position;
use ruff_python_ast as ast;
use ruff_text_size::TextSize;
use rustc_hash::FxHashMap;

use self::{
    assignments::Distant,
    ir::{ClassId, Expr, ExprId, List, Member, Module},
    literals::Keep,
    scopes::{Kind, Scope},
};

/// What the name of a file says of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Plain,
    /// Test runners collect it.
    Tests,
    /// `setup.py` or `manage.py`.
    ProjectScript,
}

pub fn parse(builder: &mut FactsBuilder, sort: Sort) {
    let Some(parsed) = syntax::tree_of(builder.text) else {
        return builder.error("too-deep", None, "the code is nested too deeply to be read");
    };
    if let Some(error) = parsed.errors().first() {
        builder.error("syntax-error", Some(error.location.start().to_usize()), "this is not valid Python 3");
    }
    let mut reader = Reader {
        builder,
        module: Module {
            exprs: vec![Expr::Unknown, Expr::None, Expr::Plain],
            is_project_script: sort == Sort::ProjectScript,
            ..Module::default()
        },
        is_test_file: sort == Sort::Tests,
        place: Place {
            owner: None,
            is_on_import: true,
            is_type_only: false,
            is_annotation: false,
            names_code: false,
            keep: Keep::Paths,
        },
        scopes: vec![Scope::new(Kind::Module)],
        open_classes: Vec::new(),
        type_parameters: Vec::new(),
        shared: FxHashMap::default(),
        distant: Vec::new(),
    };
    reader.block(&parsed.syntax().body);
    reader.finish();
}

/// `'t` is the life of the syntax tree.
struct Reader<'b, 'a, 't> {
    builder: &'b mut FactsBuilder<'a>,
    module: Module,
    is_test_file: bool,
    place: Place,
    /// The module's is first.
    scopes: Vec<Scope<'t>>,
    open_classes: Vec<(ClassId, &'t ast::StmtClassDef)>,
    type_parameters: Vec<Member>,
    /// The expressions that are kept once, however often they are written.
    shared: FxHashMap<Expr, ExprId>,
    distant: Vec<Distant>,
}

/// What is known of the code that is being read from what surrounds it.
#[derive(Clone, Copy)]
struct Place {
    owner: Option<DeclarationId>,
    is_on_import: bool,
    is_type_only: bool,
    /// A string is then the name of a type.
    is_annotation: bool,
    /// A dotted name in a string is then one of code.
    names_code: bool,
    keep: Keep,
}

impl Reader<'_, '_, '_> {
    fn at<T>(&mut self, place: Place, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.place, place);
        let result = work(self);
        self.place = outer;
        result
    }

    fn add(&mut self, expr: Expr) -> ExprId {
        self.module.exprs.push(expr);
        ExprId(self.module.exprs.len() as u32 - 1)
    }

    fn add_shared(&mut self, expr: Expr) -> ExprId {
        let exprs = &mut self.module.exprs;
        *self.shared.entry(expr).or_insert_with(|| {
            exprs.push(expr);
            ExprId(exprs.len() as u32 - 1)
        })
    }

    fn list(&mut self, items: &[ExprId]) -> List {
        if items.is_empty() {
            return List::default();
        }
        let start = self.module.lists.len() as u32;
        self.module.lists.extend(items);
        List(start, items.len() as u32)
    }

    fn either(&mut self, one: ExprId, other: ExprId) -> ExprId {
        if one == other || other == ExprId::NONE {
            one
        } else if one == ExprId::NONE {
            other
        } else {
            self.add(Expr::Either(one, other))
        }
    }

    fn name(&mut self, text: &str) -> Str {
        self.builder.intern(text)
    }

    fn position(&self, offset: TextSize) -> Position {
        self.builder.lines.position(offset.to_usize())
    }

    fn finish(mut self) {
        self.module.globals = self.leave_scope();
        self.settle_distant_assignments();
        let Self { builder, mut module, .. } = self;
        let tables = module.classes.iter_mut().map(|class| &mut class.members);
        for members in tables.chain([&mut module.globals]) {
            members.sort_unstable_by(|one, other| builder[one.name].cmp(&builder[other.name]));
        }
        // What is left of the names that the module does not bind is the language's own.
        let Module { mentions, exprs, globals, stars, .. } = &mut module;
        mentions.retain(|mention| match exprs[mention.expr.0 as usize] {
            Expr::Global(name) if stars.is_empty() => {
                globals.binary_search_by(|global| builder[global.name].cmp(&builder[name])).is_ok()
            }
            _ => true,
        });
        builder.set_body(module);
    }
}
