//! The rules of the product. Nothing here touches a file, a socket, a process or a clock.

pub mod check;
pub mod environment;
pub mod family;
pub mod outcome;
pub mod request;
pub mod seat;
pub mod secrets;
pub mod vendors;
