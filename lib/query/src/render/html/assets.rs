//! The page's own markup, style and script. Start at [`frame`].

/// The colours, type and cards that all of forge's pages share.
pub const STYLE: &str = include_str!("page.css");

const MAP_STYLES: [&str; 3] = [STYLE, include_str!("map.css"), include_str!("diagram.css")];

/// These become one module, so their top-level names must differ. What runs as a file loads may use only those above.
const SCRIPTS: &[&str] = &[
    include_str!("script/data.js"),
    include_str!("script/dom.js"),
    include_str!("script/address.js"),
    include_str!("script/graph.js"),
    include_str!("script/walks.js"),
    include_str!("script/words.js"),
    include_str!("script/search.js"),
    include_str!("script/parts.js"),
    include_str!("script/requests.js"),
    include_str!("script/grouping.js"),
    include_str!("script/layout.js"),
    include_str!("script/curves.js"),
    include_str!("script/diagram.js"),
    include_str!("script/views/overview.js"),
    include_str!("script/views/results.js"),
    include_str!("script/views/links.js"),
    include_str!("script/views/node.js"),
    include_str!("script/views/component.js"),
    include_str!("script/views/routes.js"),
    include_str!("script/views/unanswered.js"),
    include_str!("script/views/services.js"),
    include_str!("script/views/coverage.js"),
    include_str!("script/views/answer.js"),
    include_str!("script/keys.js"),
    include_str!("script/main.js"),
];

/// The page up to the answer's rows, then from there to the summary, to the graph, and to its end.
pub fn frame() -> [String; 4] {
    let markup = include_str!("page.html").replacen("/* the style */", &MAP_STYLES.concat(), 1);
    let markup = markup.replacen("/* the script */", &script(), 1);
    let mut pieces = markup.split("\"the data\"");
    std::array::from_fn(|_| pieces.next().expect("the markup has three places for data").to_owned())
}

/// All the scripts, without the imports that name each other.
fn script() -> String {
    let (mut script, mut is_import) = (String::new(), false);
    for line in SCRIPTS.iter().flat_map(|text| text.lines()) {
        is_import |= line.starts_with("import ");
        if !is_import {
            script.extend([line, "\n"]);
        }
        is_import &= !line.ends_with(';');
    }
    script
}
