//! What ranking needs to know of every file, whatever the task and the history.

use std::hash::Hash;

use forge_parse::words::{Field, PathField};
use forge_records::{
    graph::{File, FileId, Graph},
    paths,
};
use forge_stacks::conventions::is_index_stem;
use rustc_hash::FxHashMap;

/// One value for each way to put files together, so that what history says of some can be said of the others. They
/// are: by extension; by component and extension; by the end of the name, such as `Controller.java`; by the directory
/// above the file's own; and by its own.
pub type Groups<T> = [T; 5];

pub struct Layout {
    files: Vec<FileLayout>,
    /// By group, how many files it has. All groups are numbered together.
    group_sizes: Vec<f32>,
    mean_lengths: [f32; 4],
}

pub struct FileLayout {
    pub is_index: bool,
    pub groups: Groups<u32>,
    /// How many words the body, the declarations, the name and the directory have.
    lengths: [f32; 4],
}

impl Layout {
    pub fn new<'g>(graph: &'g Graph) -> Self {
        let mut numbering = Numbering::default();
        let (mut extensions, mut kinds, mut endings, mut areas, mut directories) = Default::default();
        let mut last: Option<(&str, u32, u32)> = None;
        let lay_out = |file: File<'g>| {
            let path = file.path();
            let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
            let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
            // Files are sorted by path, so most are in the same directory as the one before.
            let (_, area, own) = *last.insert(last.filter(|&(it, ..)| it == directory).unwrap_or_else(|| {
                let area = numbering.of(&mut areas, paths::parent(directory));
                (directory, area, numbering.of(&mut directories, directory))
            }));
            let ending = &name[stem.rfind(|it: char| it.is_ascii_uppercase() || it == '-' || it == '.').unwrap_or(0)..];
            let extension = numbering.of(&mut extensions, extension);
            let kind = numbering.of(&mut kinds, (file.node().component_index(), extension));
            let groups = [extension, kind, numbering.of(&mut endings, ending), area, own];
            FileLayout { is_index: is_index_stem(stem), groups, lengths: lengths(file) }
        };
        let files: Vec<FileLayout> = graph.files().map(lay_out).collect();
        let mut group_sizes = vec![0.0; numbering.0 as usize];
        for group in files.iter().flat_map(|file| file.groups) {
            group_sizes[group as usize] += 1.0;
        }
        let mean_lengths = std::array::from_fn(|field| mean_length(files.iter().map(|file| file.lengths[field])));
        Self { files, group_sizes, mean_lengths }
    }

    pub fn of(&self, file: FileId) -> &FileLayout {
        &self.files[file.index()]
    }

    pub fn files(&self) -> &[FileLayout] {
        &self.files
    }

    pub fn group_count(&self) -> usize {
        self.group_sizes.len()
    }

    pub fn group_size(&self, group: u32) -> f32 {
        self.group_sizes[group as usize]
    }

    /// What one occurrence counts for in the body, the declarations, the name and the directory.
    pub fn scales(&self, file: FileId) -> [f32; 4] {
        const EFFECTS: [f32; 4] = [0.7, 0.35, 0.45, 0.5];
        std::array::from_fn(|at| scale(self.of(file).lengths[at] / self.mean_lengths[at], EFFECTS[at]))
    }
}

/// Discounts a field that is longer than the mean. `effect` is BM25's b.
pub fn scale(relative_length: f32, effect: f32) -> f32 {
    (1.0 - effect + effect * relative_length).recip()
}

/// Empty fields are left out.
pub fn mean_length(lengths: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = lengths.fold((0.0, 0.0), |(sum, count), length| (sum + length, count + f32::from(length > 0.0)));
    f32::max(sum / count, 1.0)
}

fn lengths(file: File) -> [f32; 4] {
    let in_text = file.field_lengths().map(|length| length as f32);
    let declared = in_text[Field::Declared as usize];
    let in_path = |field| file.path_terms().iter().map(|term| u32::from(term.1[field as usize])).sum::<u32>() as f32;
    [in_text.iter().sum::<f32>() - declared, declared, in_path(PathField::Name), in_path(PathField::Directory)]
}

/// Counts the groups.
#[derive(Default)]
struct Numbering(u32);

impl Numbering {
    fn of<K: Eq + Hash>(&mut self, groups: &mut FxHashMap<K, u32>, key: K) -> u32 {
        *groups.entry(key).or_insert_with(|| {
            self.0 += 1;
            self.0 - 1
        })
    }
}
