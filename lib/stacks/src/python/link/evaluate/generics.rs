//! Type variables: what they stand for in one class or one call. Start at [`Evaluator::substituted`].

use super::{ClassRef, Evaluator, Few, One, Site, Value, Values};

/// The value of each variable. `None` is `Self`.
pub type Solutions<'a> = Vec<(Option<Site>, Value<'a>)>;

impl<'a> Evaluator<'a> {
    /// What `TypeVar(…)` gives.
    pub(super) fn type_variable(&mut self, site: Site, bound: Value<'a>) -> Value<'a> {
        let bound = self.one(if bound == Value::None { Value::Unknown } else { bound });
        Value::Type(self.one(Value::Generic(Some(site), bound)))
    }

    /// The type of a member of `owner`, for a receiver that is or inherits from it.
    pub(super) fn as_seen_from(&mut self, receiver: Value<'a>, owner: ClassRef, value: Value<'a>) -> Value<'a> {
        if !self.has_variables(value) {
            return value;
        }
        let solutions = self.solutions_of(receiver, owner);
        self.substituted(value, &solutions)
    }

    pub(super) fn solutions_of(&mut self, receiver: Value<'a>, owner: ClassRef) -> Solutions<'a> {
        let is_class = matches!(receiver, Value::Class(..) | Value::Type(_));
        let instance = if is_class { self.instance_of(receiver) } else { receiver };
        let mut solutions = match self.arguments_for(instance, owner) {
            Some(arguments) => {
                let parameters = self.lineage(owner).parameters;
                self.pair(parameters, arguments)
            }
            None => Solutions::new(),
        };
        solutions.extend((instance != Value::None).then_some((None, instance)));
        solutions
    }

    /// The type arguments that an instance has as one of `ancestor`.
    fn arguments_for(&mut self, instance: Value<'a>, ancestor: ClassRef) -> Option<Values<'a>> {
        let Value::Instance(class, arguments) = self.options(instance).first()?.plain() else { return None };
        let lineage = self.lineage(class);
        let &found = lineage.order.iter().find(|it| matches!(it, Value::Instance(it, _) if *it == ancestor))?;
        let given = self.pair(lineage.parameters, arguments);
        match self.substituted(found, &given) {
            Value::Instance(_, arguments) => Some(arguments),
            _ => None,
        }
    }

    pub(super) fn pair(&self, parameters: Values<'a>, arguments: Values<'a>) -> Solutions<'a> {
        let site = |parameter: &Value| if let Value::Generic(site, _) = *parameter { Some(site) } else { None };
        parameters.iter().zip(arguments.iter()).filter_map(|(it, &argument)| Some((site(it)?, argument))).collect()
    }

    /// Finds what the variables in a declared type must be for a value to have it.
    pub(super) fn solve(&mut self, declared: Value<'a>, actual: Value<'a>, solutions: &mut Solutions<'a>) {
        let pairs: Vec<(Value, Value)> = match (declared, actual.plain()) {
            (_, Value::Unknown | Value::None | Value::Member(..)) => return,
            (Value::Generic(site, _), _) => return solutions.push((site, actual)),
            (Value::Either(alternatives), _) => alternatives.iter().map(|&it| (it, actual)).collect(),
            (Value::Type(inner), _) => vec![(inner.get(), self.instance_of(actual))],
            (Value::Callable(result), _) => vec![(result.get(), self.call(actual, None))],
            (Value::Sequence(_), _) => vec![(self.element(declared), self.element(actual))],
            (Value::Tuple(declared), Value::Tuple(actual)) | (Value::Mapping(declared), Value::Mapping(actual)) => {
                declared.iter().copied().zip(actual.iter().copied()).collect()
            }
            (Value::Instance(class, declared), _) => {
                let actual = self.arguments_for(actual, class).unwrap_or(Values::EMPTY);
                declared.iter().copied().zip(actual.iter().copied()).collect()
            }
            _ => return,
        };
        self.bounded((), |this| {
            pairs.into_iter().for_each(|(declared, actual)| this.solve(declared, actual, solutions))
        });
    }

    pub(super) fn has_variables(&mut self, value: Value<'a>) -> bool {
        let mut variables = Few::new();
        self.add_variables(value, &mut variables);
        !variables.is_empty()
    }

    pub(super) fn add_variables(&mut self, value: Value<'a>, variables: &mut Few<'a>) {
        match (value, parts(value)) {
            (Value::Generic(..), _) if !variables.contains(&value) => variables.push(value),
            (_, Some(parts)) => self.bounded((), |this| parts.iter().for_each(|&it| this.add_variables(it, variables))),
            _ => {}
        }
    }

    /// A variable without a solution stays.
    pub(super) fn substituted(&mut self, value: Value<'a>, solutions: &[(Option<Site>, Value<'a>)]) -> Value<'a> {
        if let Value::Generic(site, _) = value {
            let solution = solutions.iter().find(|&&(solved, it)| solved == site && it != Value::Unknown);
            return solution.map_or(value, |&(_, solution)| solution);
        }
        let Some(parts) = parts(value).filter(|parts| !parts.is_empty() && !solutions.is_empty()) else { return value };
        self.bounded(Value::Unknown, |this| {
            let parts: Few = parts.iter().map(|&part| this.substituted(part, solutions)).collect();
            let list = this.list(&parts);
            match value {
                Value::Class(class, _) => Value::Class(class, list),
                Value::Instance(class, _) => Value::Instance(class, list),
                Value::Type(_) => this.type_of(parts[0]),
                Value::Sequence(_) => Value::Sequence(list),
                Value::Tuple(_) => Value::Tuple(list),
                Value::Mapping(_) => Value::Mapping(list),
                Value::Callable(_) => Value::Callable(One(list)),
                Value::Manager(_) => Value::Manager(One(list)),
                _ => this.either(parts),
            }
        })
    }
}

/// The types that a type is made of.
fn parts(value: Value<'_>) -> Option<Values<'_>> {
    match value {
        Value::Class(_, parts) | Value::Instance(_, parts) => Some(parts),
        Value::Sequence(parts) | Value::Tuple(parts) | Value::Mapping(parts) | Value::Either(parts) => Some(parts),
        Value::Type(One(part)) | Value::Callable(One(part)) | Value::Manager(One(part)) => Some(part),
        _ => None,
    }
}
