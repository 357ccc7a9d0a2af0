//! Each parser's properties, on its seeds and on splices of them.

use deliberation_fuzz::PARSERS;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

#[test]
fn the_properties_hold_for_seeds_and_splices_of_them() {
    for parser in PARSERS {
        let seeds: Vec<&str> = parser.seeds().collect();
        seeds.iter().copied().for_each(parser.check);
        let end = |seed: &str, at: Index| seed.floor_char_boundary(at.index(seed.len() + 1));
        let splices = (select(seeds.clone()), select(seeds), any::<[Index; 2]>())
            .prop_map(|(one, other, [at, from])| [&one[..end(one, at)], &other[end(other, from)..]].concat());
        let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
        let result = TestRunner::new(config).run(&splices, |input| {
            (parser.check)(&input);
            Ok(())
        });
        assert_eq!(result, Ok(()), "{}", parser.name);
    }
}
