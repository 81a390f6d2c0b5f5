//! The public API, tested as a user would call it. One binary, so that it links once.

mod placing;
mod support;
