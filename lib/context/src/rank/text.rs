//! Scores every file's words and path against a task, by BM25 over fields.

use forge_parse::words::{Field, PathField};
use forge_records::graph::{File, Graph, Term};

use super::wording::Wording;

/// How quickly repeats of a word stop counting: BM25's k1.
const SATURATION: f32 = 3.0;
const NAME_SATURATION: f32 = 1.2;
/// How much a long field is discounted: BM25's b.
const LENGTH_EFFECT: f32 = 0.6;

const NAME_WEIGHT: f32 = 4.0;
const DIRECTORY_WEIGHT: f32 = 2.0;

/// The scores of all files for one task.
pub struct TextScores {
    /// By file.
    pub files: Vec<TextScore>,
    /// By word: its weight in the task times its rarity among the files. Zero if no file has it.
    pub worth: Vec<f32>,
}

#[derive(Clone, Copy, Default)]
pub struct TextScore {
    pub all_fields: f32,
    pub name: f32,
    pub directory: f32,
    pub imports: f32,
    /// Whether the file holds a word that is not weak.
    pub is_match: bool,
}

/// For each file, what its counts are divided by to make up for its length.
pub struct Lengths(Vec<Length>);

#[derive(Clone, Copy)]
struct Length {
    body: f32,
    declared: f32,
    name: f32,
    directory: f32,
}

/// One word in one file. Counts are adjusted for length.
#[derive(Default)]
struct Hit {
    file: usize,
    word: usize,
    content: f32,
    name: f32,
    directory: f32,
    is_imported: bool,
}

impl Lengths {
    pub fn new(graph: &Graph) -> Self {
        let raw: Vec<[f32; 4]> = graph.files().map(raw_lengths).collect();
        let mean = |field: usize| (raw.iter().map(|it| it[field]).sum::<f32>() / raw.len() as f32).max(1.0);
        let means: [f32; 4] = std::array::from_fn(mean);
        let length = |raw: &[f32; 4]| {
            let [body, declared, name, directory] = std::array::from_fn(|at| length_norm(raw[at], means[at]));
            Length { body, declared, name, directory }
        };
        Self(raw.iter().map(length).collect())
    }
}

fn raw_lengths(file: File) -> [f32; 4] {
    let lengths = file.field_lengths();
    let declared = lengths[Field::Declared as usize];
    let in_path = |field: PathField| file.path_terms().iter().map(|term| u32::from(term.1[field as usize])).sum();
    [lengths.iter().sum::<u32>() - declared, declared, in_path(PathField::Name), in_path(PathField::Directory)]
        .map(|length| length as f32)
}

impl TextScores {
    pub fn new(graph: &Graph, lengths: &Lengths, wording: &Wording) -> Self {
        let mut hits = Vec::new();
        graph.files().zip(&lengths.0).for_each(|(file, length)| find_hits(file, *length, wording, &mut hits));
        let worth_among = |has: fn(&Hit) -> bool| -> Vec<f32> {
            let mut holders = vec![0; wording.0.len()];
            hits.iter().filter(|hit| has(hit)).for_each(|hit| holders[hit.word] += 1);
            let worth =
                |(word, holders): (&super::wording::Word, usize)| word.weight * rarity(lengths.0.len(), holders);
            wording.0.iter().zip(holders).map(worth).collect()
        };
        let worth = worth_among(|_| true);
        let (in_names, in_directories) = (worth_among(|hit| hit.name > 0.0), worth_among(|hit| hit.directory > 0.0));

        let mut files = vec![TextScore::default(); lengths.0.len()];
        for hit in &hits {
            let score = &mut files[hit.file];
            let count = hit.content + NAME_WEIGHT * hit.name + DIRECTORY_WEIGHT * hit.directory;
            score.all_fields += worth[hit.word] * saturated(count, SATURATION);
            score.name += in_names[hit.word] * saturated(hit.name, NAME_SATURATION);
            score.directory += if hit.directory > 0.0 { in_directories[hit.word] } else { 0.0 };
            score.imports += if hit.is_imported { worth[hit.word] } else { 0.0 };
            score.is_match |= !wording.0[hit.word].is_weak;
        }
        Self { files, worth }
    }

    /// What a file or name that held every word would be worth.
    pub fn whole_worth(&self) -> f32 {
        self.worth.iter().sum::<f32>().max(f32::MIN_POSITIVE)
    }

    /// The share of the task's worth that the sorted `terms` hold, and how many of them are words of the task.
    pub fn share(&self, wording: &Wording, terms: &[Term]) -> (f32, usize) {
        let found = terms.iter().filter_map(|term| wording.index_of(term.0));
        let (worth, count) = found.fold((0.0, 0), |(worth, count), word| (worth + self.worth[word], count + 1));
        (if count > 0 { worth / self.whole_worth() } else { 0.0 }, count)
    }
}

fn find_hits(file: File, length: Length, wording: &Wording, hits: &mut Vec<Hit>) {
    let first = hits.len();
    let hit = |word| Hit { file: file.id.index(), word, ..Hit::default() };
    for (word, counts) in wording.found_in(file.terms()) {
        let count = |field: Field| f32::from(counts[field as usize]);
        let body = count(Field::Code) + count(Field::Comment) + count(Field::Import);
        let content = body / length.body + count(Field::Declared) / length.declared;
        hits.push(Hit { content, is_imported: count(Field::Import) > 0.0, ..hit(word) });
    }
    for (word, counts) in wording.found_in(file.path_terms()) {
        let at = hits[first..].iter().position(|hit| hit.word == word).map_or(hits.len(), |at| first + at);
        if at == hits.len() {
            hits.push(hit(word));
        }
        hits[at].name = f32::from(counts[PathField::Name as usize]) / length.name;
        hits[at].directory = f32::from(counts[PathField::Directory as usize]) / length.directory;
    }
}

/// The inverse document frequency, or zero for a word that nothing holds.
pub fn rarity(all: usize, holders: usize) -> f32 {
    if holders == 0 { 0.0 } else { (((all - holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p() }
}

pub fn saturated(count: f32, half_at: f32) -> f32 {
    count / (count + half_at)
}

pub fn length_norm(length: f32, mean: f32) -> f32 {
    1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length / mean
}
