//! The real binary, from end to end.

mod answers;
mod counts;
mod damage;
mod devices;
mod dumps;
mod files;
mod numbers;
mod picking;
mod refusals;
mod released;
mod samples;
mod split;
mod support;
mod survey;
mod unitigs;
