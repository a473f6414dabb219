//! Divides work among shards.

/// The shard of each piece, from 0. A piece is its weight, and whether it is a whole command.
///
/// Whole commands go first, each to the shard with the least work. The tests then fill one shard after another in
/// their order, so that few shards pay for starting the same runner.
pub fn divide(pieces: &[(usize, bool)], count: usize) -> Vec<usize> {
    let count = count.clamp(1, pieces.len().max(1));
    let (mut loads, mut shards) = (vec![0; count], vec![0; pieces.len()]);
    let (mut wholes, tests): (Vec<usize>, Vec<usize>) = (0..pieces.len()).partition(|&piece| pieces[piece].1);
    wholes.sort_by_key(|&piece| std::cmp::Reverse(pieces[piece].0));
    for piece in wholes {
        shards[piece] = (0..count).min_by_key(|&shard| loads[shard]).unwrap_or_default();
        loads[shards[piece]] += pieces[piece].0;
    }
    // The first shards have the largest commands, and so take the fewest tests.
    let mut left: usize = tests.iter().map(|&piece| pieces[piece].0).sum::<usize>() + loads.iter().sum::<usize>();
    let mut shard = 0;
    for piece in tests {
        let weight = pieces[piece].0;
        while shard + 1 < count && loads[shard] > 0 && (2 * loads[shard] + weight) * (count - shard) > 2 * left {
            left -= loads[shard];
            shard += 1;
        }
        shards[piece] = shard;
        loads[shard] += weight;
    }
    shards
}
