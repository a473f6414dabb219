//! Half of all changes move whole words, strings and lines. These keep a text well formed, so they get past the parsers, and
//! they make what troubles a linker: cycles, chains, and names that mean something else.

use std::ops::Range;

use fastrand::Rng;

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    match rearranged(&data[..size], &mut Rng::with_seed(seed.into())).filter(|text| text.len() <= most) {
        Some(text) => {
            data[..text.len()].copy_from_slice(&text);
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});

fn rearranged(text: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    const EXTREMES: [&str; 8] = ["", "0", "4294967295", "2147483647", "é", "𝒳", "İ", ".."];
    let mut pick = |is_inside| run_around(text, random.choice(0..text.len())?, is_inside);
    let [word, other_word] = [(); 2].map(|()| pick(u8::is_ascii_alphanumeric as fn(&u8) -> bool));
    let [line, other_line] = [(); 2].map(|()| pick(|&byte| byte != b'\n'));
    let [quoted, other_quoted] = [(); 2].map(|()| pick(|byte| !b"\"'`\n".contains(byte)));
    let repeated;
    let (place, replacement) = match random.u8(..18) {
        0..3 => (word?, &text[other_word?]),
        3 => (word?, random.choice(EXTREMES)?.as_bytes()),
        4 => (line?, &text[other_line?]),
        5 => (line.map(|line| line.start..line.start)?, text.get(other_line.map(|it| it.start..it.end + 1)?)?),
        6..9 => (quoted?, &text[other_quoted?]),
        9 if random.u8(..4) == 0 => {
            let start = word?.start;
            repeated = text.get(start..start + random.usize(1..24))?.repeat(1 << random.u8(1..9));
            (start..start, &repeated[..])
        }
        _ => return None,
    };
    Some([&text[..place.start], replacement, &text[place.end..]].concat())
}

/// The run of wanted bytes at or after `at`.
fn run_around(text: &[u8], at: usize, is_inside: fn(&u8) -> bool) -> Option<Range<usize>> {
    let at = at + text[at..].iter().position(is_inside)?;
    let before = text[..at].iter().rev().take_while(|byte| is_inside(byte)).count();
    Some(at - before..at + text[at..].iter().take_while(|byte| is_inside(byte)).count())
}
