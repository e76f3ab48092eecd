//! The whole bot, tested through its public interfaces. One binary keeps the build quick.

mod app;
mod cast;
mod cluster;
mod dialled;
mod drawing;
mod engine;
mod erasure;
mod files;
mod forum;
mod group;
mod import;
mod knowledge;
mod live;
mod mcp;
mod memory;
mod platforms;
mod qq;
mod sim;
mod tools;
mod web;
