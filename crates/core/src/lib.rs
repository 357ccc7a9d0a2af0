//! The rules of the product. Nothing here touches a file, a socket, a process or a clock.

pub mod answer;
pub mod check;
pub mod config;
pub mod consensus;
pub mod conversation;
pub mod debate;
pub mod environment;
pub mod experts;
pub mod family;
pub mod host;
pub mod install;
pub mod limits;
pub mod native;
pub mod outcome;
pub mod packet;
pub mod panel;
pub mod reply;
pub mod repository;
pub mod request;
pub mod rest;
pub mod seat;
pub mod secrets;
pub mod shuffle;
pub mod spelling;
pub mod vendors;
