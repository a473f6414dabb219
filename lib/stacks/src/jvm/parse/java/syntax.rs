//! Parses with tree-sitter, and copies the named nodes into a flat list in one walk. Every step through
//! tree-sitter's own tree is a slow search, while the copy can be looked at freely.

use std::{
    cell::RefCell,
    iter,
    ops::Range,
    sync::{LazyLock, Once},
};

use tree_sitter::{Language, Parser, Tree};

use super::condensed::Condensed;

/// The grammar's node kinds that matter, under its own names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    PackageDeclaration,
    ImportDeclaration,
    ModuleDeclaration,
    Asterisk,
    ClassDeclaration,
    InterfaceDeclaration,
    EnumDeclaration,
    RecordDeclaration,
    AnnotationTypeDeclaration,
    Superclass,
    SuperInterfaces,
    ExtendsInterfaces,
    Permits,
    Throws,
    #[strum(serialize = "class_body", serialize = "interface_body", serialize = "annotation_type_body")]
    #[strum(serialize = "enum_body", serialize = "enum_body_declarations")]
    Members,
    EnumConstant,
    #[strum(serialize = "field_declaration", serialize = "constant_declaration")]
    FieldDeclaration,
    MethodDeclaration,
    AnnotationTypeElementDeclaration,
    ConstructorDeclaration,
    CompactConstructorDeclaration,
    StaticInitializer,
    FormalParameters,
    FormalParameter,
    SpreadParameter,
    InferredParameters,
    VariableDeclarator,
    Modifiers,
    #[strum(serialize = "modifier", serialize = "visibility")]
    Modifier,
    #[strum(serialize = "annotation", serialize = "marker_annotation")]
    Annotation,
    AnnotationArgumentList,
    ElementValuePair,

    TypeParameters,
    TypeBound,
    TypeArguments,
    TypeIdentifier,
    ScopedTypeIdentifier,
    GenericType,
    ArrayType,
    AnnotatedType,
    #[strum(serialize = "integral_type", serialize = "floating_point_type")]
    #[strum(serialize = "boolean_type", serialize = "void_type")]
    PrimitiveType,
    Wildcard,
    Dimensions,
    DimensionsExpr,

    #[strum(serialize = "block", serialize = "constructor_body")]
    Block,
    LocalVariableDeclaration,
    ExpressionStatement,
    ReturnStatement,
    YieldStatement,
    ThrowStatement,
    LabeledStatement,
    #[strum(serialize = "break_statement", serialize = "continue_statement")]
    Jump,
    IfStatement,
    EnhancedForStatement,
    /// A statement whose variables end with it.
    #[strum(serialize = "for_statement", serialize = "try_with_resources_statement", serialize = "catch_clause")]
    Scope,
    Resource,
    CatchFormalParameter,
    CatchType,
    ExplicitConstructorInvocation,
    SwitchBlock,
    SwitchRule,
    SwitchLabel,
    #[strum(serialize = "type_pattern", serialize = "record_pattern_component")]
    TypePattern,
    RecordPattern,
    RecordPatternBody,

    #[strum(serialize = "identifier", serialize = "underscore_pattern")]
    Identifier,
    ScopedIdentifier,
    This,
    Super,
    #[strum(serialize = "decimal_integer_literal", serialize = "hex_integer_literal")]
    #[strum(serialize = "octal_integer_literal", serialize = "binary_integer_literal")]
    IntegerLiteral,
    #[strum(serialize = "decimal_floating_point_literal", serialize = "hex_floating_point_literal")]
    FloatingLiteral,
    #[strum(serialize = "true", serialize = "false")]
    BooleanLiteral,
    CharacterLiteral,
    StringLiteral,
    NullLiteral,
    ClassLiteral,
    ParenthesizedExpression,
    FieldAccess,
    ArrayAccess,
    MethodInvocation,
    ArgumentList,
    MethodReference,
    ObjectCreationExpression,
    ArrayCreationExpression,
    #[strum(serialize = "array_initializer", serialize = "element_value_array_initializer")]
    ArrayInitializer,
    LambdaExpression,
    CastExpression,
    AssignmentExpression,
    BinaryExpression,
    UnaryExpression,
    UpdateExpression,
    InstanceofExpression,
    TernaryExpression,
    SwitchExpression,

    #[strum(serialize = "line_comment", serialize = "block_comment")]
    Comment,
    Error,
    Other,
}

impl Kind {
    pub fn is_type(self) -> bool {
        use Kind::*;
        matches!(self, TypeIdentifier | ScopedTypeIdentifier | GenericType | ArrayType | AnnotatedType | PrimitiveType)
    }

    pub fn is_class(self) -> bool {
        use Kind::*;
        matches!(
            self,
            ClassDeclaration | InterfaceDeclaration | EnumDeclaration | RecordDeclaration | AnnotationTypeDeclaration
        )
    }

    /// The kinds of expressions stand together.
    pub fn is_expression(self) -> bool {
        (Self::Identifier as u8..=Self::SwitchExpression as u8).contains(&(self as u8))
    }

    /// Whether its text says all that its children would.
    fn is_leaf(self) -> bool {
        matches!(self, Self::Modifier | Self::PrimitiveType | Self::StringLiteral | Self::ScopedIdentifier)
    }
}

/// The named nodes, each before its descendants.
pub struct Syntax {
    rows: Vec<Row>,
    /// The offset of the first syntax error.
    pub error: Option<usize>,
    /// The offset of the first node whose descendants were left out.
    pub too_deep: Option<usize>,
}

struct Row {
    kind: Kind,
    start: u32,
    end: u32,
    /// The number of rows that the node and its descendants fill.
    size: u32,
}

/// A node, as its own row and those of its descendants.
#[derive(Clone, Copy)]
pub struct Node<'t>(&'t [Row]);

/// Bounds every recursion over the tree, and over the expressions that are made from it.
const DEEPEST: usize = 2000;

/// The kind for each of the grammar's ids. Punctuation, keywords and comments have none.
static KINDS: LazyLock<Vec<Option<Kind>>> = LazyLock::new(|| {
    let language = Language::new(tree_sitter_java_orchard::LANGUAGE);
    let kind = |id| language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id));
    (0..language.node_kind_count() as u16)
        .map(|id| kind(id).map(|name| name.parse().unwrap_or(Kind::Other)).filter(|&kind| kind != Kind::Comment))
        .collect()
});

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(new_parser());
}

#[expect(unsafe_code, reason = "tree-sitter allocates for every node, and its allocator can only be set this way")]
fn new_parser() -> Parser {
    use libmimalloc_sys::{mi_calloc, mi_free, mi_malloc, mi_realloc};
    static ALLOCATOR: Once = Once::new();
    let allocator = tree_sitter::Allocator { malloc: mi_malloc, calloc: mi_calloc, realloc: mi_realloc, free: mi_free };
    // SAFETY: The four functions are one family, and every tree-sitter object is made after this has run.
    ALLOCATOR.call_once(|| unsafe { tree_sitter::set_allocator(Some(allocator)) });
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_java_orchard::LANGUAGE.into()).expect("the grammar fits the library");
    parser
}

impl Syntax {
    pub fn parse(text: &str) -> Self {
        let parse = |bytes: &[u8]| {
            PARSER.with_borrow_mut(|parser| parser.parse(bytes, None)).expect("parsing is never cancelled")
        };
        let condensed = Condensed::of(text);
        let tree = parse(&condensed.bytes);
        if tree.root_node().has_error() {
            // Where a quote is left open, only the parser can tell what is a comment. It also recovers better with lines.
            return Self::of_tree(&parse(text.as_bytes()), |range| range);
        }
        Self::of_tree(&tree, |range| condensed.original(range))
    }

    /// `place` says where a range of the parsed text is in the file.
    fn of_tree(tree: &Tree, place: impl Fn(Range<usize>) -> Range<usize>) -> Self {
        let (kinds, is_broken) = (&*KINDS, tree.root_node().has_error());
        let mut syntax =
            Self { rows: Vec::with_capacity(tree.root_node().descendant_count()), error: None, too_deep: None };
        let mut cursor = tree.walk();
        let mut open = Vec::new();
        loop {
            let node = cursor.node();
            if is_broken && syntax.error.is_none() && (node.is_error() || node.is_missing()) {
                syntax.error = Some(node.start_byte());
            }
            if let Some(kind) = kinds.get(usize::from(node.kind_id())).copied().unwrap_or(Some(Kind::Error)) {
                let Range { start, end } = place(node.byte_range());
                syntax.rows.push(Row { kind, start: start as u32, end: end as u32, size: 1 });
                if open.len() == DEEPEST {
                    syntax.too_deep.get_or_insert(start);
                } else if !kind.is_leaf() && cursor.goto_first_child() {
                    open.push(syntax.rows.len() - 1);
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else {
                    syntax.error = syntax.error.or(is_broken.then_some(0));
                    return syntax;
                };
                syntax.rows[parent].size = (syntax.rows.len() - parent) as u32;
                cursor.goto_parent();
            }
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node(&self.rows)
    }
}

impl<'t> Node<'t> {
    #[inline]
    pub fn kind(self) -> Kind {
        self.0[0].kind
    }

    #[inline]
    pub fn start(self) -> usize {
        self.0[0].start as usize
    }

    #[inline]
    pub fn end(self) -> usize {
        self.0[0].end as usize
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    #[inline]
    pub fn children(self) -> impl Iterator<Item = Self> + Clone + use<'t> {
        let mut rest = &self.0[1..];
        iter::from_fn(move || {
            let (child, after) = rest.split_at(rest.first()?.size as usize);
            rest = after;
            Some(Self(child))
        })
    }

    pub fn all(self, kind: Kind) -> impl Iterator<Item = Self> + Clone + use<'t> {
        self.children().filter(move |child| child.kind() == kind)
    }

    #[inline]
    pub fn child(self, kind: Kind) -> Option<Self> {
        self.all(kind).next()
    }

    pub fn first(self) -> Option<Self> {
        self.children().next()
    }

    pub fn types(self) -> impl Iterator<Item = Self> + use<'t> {
        self.children().filter(|child| child.kind().is_type())
    }

    pub fn expressions(self) -> impl Iterator<Item = Self> + use<'t> {
        self.children().filter(|child| child.kind().is_expression())
    }

    /// The node and its descendants, in the order of the text.
    pub fn descendants(self) -> impl Iterator<Item = Self> + use<'t> {
        (0..self.0.len()).map(move |index| Self(&self.0[index..index + self.0[index].size as usize]))
    }
}
