//! Hosts start the hook at every prompt and stop, and with the council off nearly all its cost is the loader's.

#![allow(clippy::print_stdout, reason = "this is how a build script talks to Cargo")]

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if var("TARGET").as_deref() == Ok("x86_64-unknown-linux-gnu") && !is_static {
        // A fixed address saves 35,000 relocations. The stack, the heap and shared libraries are still placed at random.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder built in, there is one library less to load.
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
    }
    if var("CARGO_CFG_TARGET_ENV").as_deref() == Ok("msvc") {
        // All our work is on the main thread, which gets 1 MB there and 8 MB where it is tested.
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    }
}
