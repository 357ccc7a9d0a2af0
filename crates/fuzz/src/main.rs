//! Checks the parser that `PARSER` names: on libFuzzer's inputs or, without that feature, on the files given.

#![cfg_attr(feature = "libfuzzer", no_main)]

use std::sync::LazyLock;

use deliberation_fuzz::Parser;

fn check(bytes: &[u8]) {
    static PARSER: LazyLock<&Parser> = LazyLock::new(|| Parser::named(&std::env::var("PARSER").unwrap_or_default()));
    (PARSER.check)(&String::from_utf8_lossy(bytes));
}

#[cfg(feature = "libfuzzer")]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

#[cfg(not(feature = "libfuzzer"))]
fn main() -> std::io::Result<()> {
    std::env::args_os().skip(1).try_for_each(|path| std::fs::read(path).map(|bytes| check(&bytes)))
}
