//! The files of a cache, damaged. An input is a list of injuries, and the map must equal a cold one all the same.

use std::{
    fs,
    path::PathBuf,
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use forge_scan::Tree;
use forge_store::{Cache, Observer, Store};

use crate::{scratch, trees};

const CASE: &str = "\
--- a.ts
import { b } from './b'
export const a = () => fetch('/a/' + b())
--- b.js
export function b() {}
--- c.txt
";

/// A tree, its map, and the files of its cache.
struct Sound {
    tree: Tree,
    map: Vec<u8>,
    files: Vec<(PathBuf, Vec<u8>)>,
}

static SOUND: LazyLock<Sound> = LazyLock::new(|| {
    let (tree, directory) = (trees::unpack(CASE.as_bytes()), scratch("cache"));
    let cache = Cache::locate(Some(&directory));
    current(&tree, cache.clone());
    // An edit fills the pack of recent facts, and the pause lets the survey vouch for the tree.
    fs::write(tree.root.join("c.txt"), "c").unwrap();
    std::thread::sleep(Duration::from_millis(100));
    current(&tree, cache);
    let paths = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter().map(|it| it.unwrap().into_path());
    let mut files: Vec<_> = paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect();
    files.sort_by(|a, b| a.0.file_name().cmp(&b.0.file_name()));
    Sound { map: current(&tree, None), tree, files }
});

pub fn damage(input: &[u8]) {
    let mut files = SOUND.files.clone();
    for &[file, kind, low, high, ref bytes @ ..] in input.as_chunks::<12>().0.iter().take(8) {
        let content = &mut files[usize::from(file) % SOUND.files.len()].1;
        let at = usize::from(u16::from_le_bytes([low, high])) % (content.len() + 1);
        match kind % 6 {
            0 => content[at..].iter_mut().zip(bytes).for_each(|(old, mask)| *old ^= mask),
            1 => content[at & !7..].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new),
            2 => content.truncate(at),
            3 => drop(content.splice(at..at, *bytes)),
            4 => drop(content.drain(at..content.len().min(at + usize::from(bytes[0])))),
            _ => content.clone_from(&SOUND.files[usize::from(low) % SOUND.files.len()].1),
        }
    }
    let cache = Cache::locate(Some(&scratch("cache"))).unwrap();
    for (path, content) in files {
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
    }
    cache.collect(SystemTime::now(), Duration::MAX, false).unwrap();
    assert!(current(&SOUND.tree, Some(cache)) == SOUND.map, "the map differs from a cold one");
}

pub fn seeds() -> Vec<Vec<u8>> {
    let injury = |file, kind| vec![file, kind, 32, 0, 1, 0, 0, 0, 0, 0, 0, 0];
    (0..8).flat_map(|file| (0..6).map(move |kind| injury(file, kind))).collect()
}

fn current(tree: &Tree, cache: Option<Cache>) -> Vec<u8> {
    struct Deaf;
    impl Observer for Deaf {
        fn warn(&self, _: &str) {}
    }
    let map = Store { cache, is_read_only: false, observer: &Deaf }.current(tree).unwrap();
    // The store leaves the freeing of facts to the pool, whose only thread is this one.
    while rayon::yield_now() == Some(rayon::Yield::Executed) {}
    trees::stream_of(&map.graph)
}
