//! Matches elements against the selectors of components and directives. Classes and the values of attributes are not
//! known, so a selector that asks for one matches nothing.

use rustc_hash::FxHashMap;

pub struct Selectors<'t> {
    /// By the element's name or else the first attribute that each asks for, with the place of its selector.
    by_name: FxHashMap<&'t str, Vec<(Compound<'t>, usize)>>,
}

/// One alternative of a selector, such as `button[save]:not([disabled])`.
#[derive(Default)]
struct Compound<'t> {
    element: &'t str,
    attributes: Vec<&'t str>,
    excluded: Vec<Compound<'t>>,
}

impl<'t> Selectors<'t> {
    pub fn new(selectors: impl Iterator<Item = &'t str>) -> Self {
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (place, selector) in selectors.enumerate() {
            for alternative in selector.split(',') {
                let mut parts =
                    alternative.trim().split(":not(").map(|part| Compound::read(part.trim_end_matches(')')));
                let compound =
                    parts.next().map(|first| Compound { excluded: parts.collect(), ..first }).unwrap_or_default();
                let key = [compound.element].into_iter().chain(compound.attributes.clone()).find(|it| !it.is_empty());
                if let Some(key) = key {
                    by_name.entry(key).or_default().push((compound, place));
                }
            }
        }
        Self { by_name }
    }

    /// The places of the selectors that fit. `attributes` has a space between the names.
    pub fn matching(&self, element: &str, attributes: &str) -> Vec<usize> {
        let candidates = [element].into_iter().chain(attributes.split(' ')).filter_map(|name| self.by_name.get(name));
        let mut places: Vec<usize> =
            candidates.flatten().filter(|it| it.0.fits(element, attributes)).map(|it| it.1).collect();
        places.sort_unstable();
        places.dedup();
        places
    }
}

impl<'t> Compound<'t> {
    fn read(text: &'t str) -> Self {
        let mut parts = text.split('[').map(|part| part.trim_end_matches(']'));
        Self { element: parts.next().unwrap_or_default(), attributes: parts.collect(), excluded: Vec::new() }
    }

    fn fits(&self, element: &str, attributes: &str) -> bool {
        // `*ngFor="let a of b"` also sets `ngForOf`, on a template around the element.
        let has =
            |wanted: &&str| attributes.split(' ').any(|own| own == *wanted || wanted.strip_suffix("Of") == Some(own));
        (self.element.is_empty() || self.element == element)
            && self.attributes.iter().all(has)
            && !self.excluded.iter().any(|it| it.fits(element, attributes))
    }
}
