//! The names that mean the platform in a template, whatever the scripts declare.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

const VOID: &str = "area base br col embed hr img input link meta param source track wbr";

const HTML: &str = "a abbr address article aside audio b bdi bdo blockquote body button canvas caption cite code \
    colgroup data datalist dd del details dfn dialog div dl dt em fieldset figcaption figure footer form h1 h2 h3 h4 \
    h5 h6 head header hgroup html i iframe ins kbd label legend li main map mark math menu meter nav noscript object \
    ol optgroup option output p picture pre progress q rp rt ruby s samp script section select slot small span \
    strong style sub summary sup table tbody td template textarea tfoot th thead time title tr u ul var video";

const SVG: &str = "animate animateMotion animateTransform circle clipPath defs desc ellipse filter foreignObject g \
    image line linearGradient marker mask metadata mpath path pattern polygon polyline radialGradient rect set stop \
    svg switch symbol text textPath tspan use view";

/// Case matters: `<header>` is an element and `<Header>` a component.
pub fn is_element(name: &str) -> bool {
    static ALL: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| [VOID, HTML, SVG].into_iter().flat_map(str::split_ascii_whitespace).collect());
    ALL.contains(name)
}

/// Whether an element never has an end tag.
pub fn is_void(name: &str) -> bool {
    static ALL: LazyLock<FxHashSet<&str>> = LazyLock::new(|| VOID.split(' ').collect());
    ALL.contains(name)
}

/// Whether Vue lets a template see this global.
pub fn is_global(name: &str) -> bool {
    static ALL: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        "Array BigInt Boolean Date Error Infinity Intl JSON Map Math NaN Number Object RegExp Set String Symbol \
         console decodeURI decodeURIComponent encodeURI encodeURIComponent isFinite isNaN parseFloat parseInt require \
         undefined"
            .split(' ')
            .collect()
    });
    ALL.contains(name)
}

/// Whether Vue itself defines the directive, which is named without `v-`.
pub fn is_directive(name: &str) -> bool {
    matches!(name, "bind" | "on" | "slot" | "for" | "if" | "else" | "else-if" | "show" | "model")
        || matches!(name, "text" | "html" | "once" | "memo" | "cloak" | "pre" | "is")
}
