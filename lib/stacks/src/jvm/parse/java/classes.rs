//! Classes of every kind: named, local and anonymous.

use forge_parse::NewDeclaration;
use forge_records::graph::{NodeKind, SymbolKind};

use super::{members::Members, syntax::*, *};

impl Reader<'_, '_> {
    /// `implied` are the modifiers that the class has through its place.
    pub(super) fn class(&mut self, node: Node, implied: Modifiers) {
        let Some(name) = node.child(Kind::Identifier) else { return };
        let (kind, symbol_kind) = match node.kind() {
            Kind::InterfaceDeclaration => (ClassKind::Interface, SymbolKind::Interface),
            Kind::EnumDeclaration => (ClassKind::Enum, SymbolKind::Enum),
            Kind::RecordDeclaration => (ClassKind::Record, SymbolKind::Record),
            Kind::AnnotationTypeDeclaration => (ClassKind::Annotation, SymbolKind::Annotation),
            _ => (ClassKind::Class, SymbolKind::Class),
        };
        let body = node.child(Kind::Members);
        let signature = self.head(node, body.map_or(node.end(), Node::start));
        let declaration = self.declare(symbol_kind, node, name, "", &signature);
        let index = self.add_class(kind, self.modifiers(node) | implied);
        let name = self.name(name);
        let class = &mut self.unit.classes[index.index()];
        (class.name, class.declaration) = (name, Some(declaration));
        if implied.has(Modifiers::LOCAL) {
            self.type_names.declare(name, Type::Class(index));
        }

        // The head of a class does not see its members.
        self.within(Place { class: self.place.class, owner: Some(declaration), ..Place::default() }, |reader| {
            reader.unit.classes[index.index()].type_variables = reader.type_parameters(node);
            reader.unit.classes[index.index()].supertypes = reader.supertypes(node);
            reader.place.class = Some(index);
            reader.unit.classes[index.index()].annotations = reader.code(Some(declaration), |it| it.annotations(node));
            for permitted in node.all(Kind::Permits).flat_map(Node::children).flat_map(Node::types) {
                reader.mention(Some(permitted));
            }
            reader.class_body(index, node, body);
        });
        self.assign_roles(index, node);
    }

    /// The members of an anonymous class belong to the declaration around it.
    pub(super) fn anonymous_class(&mut self, supertype: TypeId, at: Position, body: Node) -> ClassIndex {
        let index = self.add_class(ClassKind::Class, Modifiers::LOCAL | Modifiers::FINAL);
        let supertype = TypeUse(supertype, Role::Anonymous, self.place.owner, at);
        self.unit.classes[index.index()].supertypes = Rows::append(&mut self.unit.type_uses, [supertype]);
        let place = Place { class: Some(index), owner: self.place.owner, ..Place::default() };
        self.within(place, |reader| reader.class_body(index, body, Some(body)));
        index
    }

    /// Holds the methods that stand outside any class: in a compact source file, or after a syntax error.
    pub(super) fn implicit_class(&mut self, root: Node) {
        let index = self.add_class(ClassKind::Class, Modifiers::LOCAL | Modifiers::FINAL);
        let nodes =
            root.children().filter(|it| matches!(it.kind(), Kind::MethodDeclaration | Kind::LocalVariableDeclaration));
        self.within(Place { class: Some(index), ..Place::default() }, |reader| {
            Members::read(reader, index, root, &nodes.collect::<Vec<_>>());
        });
    }

    fn add_class(&mut self, kind: ClassKind, modifiers: Modifiers) -> ClassIndex {
        let (name, declaration, annotations, type_variables, supertypes, methods, fields) = Default::default();
        let outer = self.place.class;
        self.unit.classes.push(Class {
            kind,
            name,
            declaration,
            outer,
            modifiers,
            annotations,
            type_variables,
            supertypes,
            methods,
            fields,
        });
        ClassIndex(self.unit.classes.len() as u32 - 1)
    }

    fn supertypes(&mut self, class: Node) -> Rows {
        let mut uses = Vec::new();
        for clause in class.children() {
            let (role, list) = match clause.kind() {
                Kind::Superclass => (Role::Extends, Some(clause)),
                Kind::ExtendsInterfaces => (Role::Extends, clause.first()),
                Kind::SuperInterfaces => (Role::Implements, clause.first()),
                _ => continue,
            };
            for node in list.into_iter().flat_map(Node::types) {
                let (id, at) = self.unrecorded(node);
                uses.extend(at.map(|at| TypeUse(id, role, self.place.owner, at)));
            }
        }
        Rows::append(&mut self.unit.type_uses, uses)
    }

    fn class_body(&mut self, index: ClassIndex, class: Node, body: Option<Node>) {
        fn collect<'t>(body: Node<'t>, nodes: &mut Vec<Node<'t>>) {
            for node in body.children() {
                match node.kind() {
                    Kind::Members | Kind::Error => collect(node, nodes),
                    _ => nodes.push(node),
                }
            }
        }
        let mut nodes: Vec<Node> = class.all(Kind::FormalParameters).flat_map(Node::children).collect();
        body.into_iter().for_each(|body| collect(body, &mut nodes));
        Members::read(self, index, class, &nodes);
    }

    pub(super) fn declare(
        &mut self,
        symbol_kind: SymbolKind,
        node: Node,
        name: Node,
        suffix: &str,
        signature: &str,
    ) -> DeclarationId {
        self.builder.declare(NewDeclaration {
            kind: NodeKind::Symbol,
            symbol_kind: Some(symbol_kind),
            name: self.text(name),
            suffix,
            parent: self.place.owner,
            at: name.start(),
            extent: node.range(),
            signature,
        })
    }

    /// The text of a declaration up to `end`. Annotations are left out, since they hold literal values.
    pub(super) fn head(&self, node: Node, end: usize) -> String {
        let mut head = String::new();
        let mut start = node.start();
        for part in node.descendants().take_while(|part| part.start() < end) {
            if part.kind() == Kind::Annotation && part.start() >= start {
                push_without_comments(&mut head, &self.builder.text[start..part.start()]);
                start = part.end();
            }
        }
        push_without_comments(&mut head, &self.builder.text[start.min(end)..end]);
        head
    }
}

/// For text that holds no literal and in which a slash matters only as the start of a comment.
pub(super) fn push_without_comments(head: &mut String, mut text: &str) {
    while let Some((code, comment)) = text.split_once('/') {
        head.push_str(code);
        head.push(' ');
        text = comment.split_once(if comment.starts_with('*') { "*/" } else { "\n" }).map_or("", |(_, rest)| rest);
    }
    head.push_str(text);
}
