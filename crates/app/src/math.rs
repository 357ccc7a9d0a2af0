//! The three functions that we and our libraries would take from the system's `libm`. With them built in, the linker
//! drops that library, whose loading is a tenth of what a hook costs when the council is off.
#![cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#![allow(unsafe_code, reason = "each has the name, signature and meaning of the C function that it replaces")]

#[unsafe(no_mangle)]
extern "C" fn log(x: f64) -> f64 {
    libm::log(x)
}

#[unsafe(no_mangle)]
extern "C" fn log10(x: f64) -> f64 {
    libm::log10(x)
}

#[unsafe(no_mangle)]
extern "C" fn pow(x: f64, y: f64) -> f64 {
    libm::pow(x, y)
}
