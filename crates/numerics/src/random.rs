use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// The generator of draw number `stream` under `seed`.
///
/// With one stream a draw, the thread count cannot change a result.
pub fn random_stream(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(stream);
    generator
}
