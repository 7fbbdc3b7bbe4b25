//! The real binary, from end to end.

mod answers;
mod counts;
mod devices;
mod dumps;
mod files;
mod numbers;
mod picking;
mod released;
mod samples;
mod split;
mod support;
mod survey;
mod unitigs;
