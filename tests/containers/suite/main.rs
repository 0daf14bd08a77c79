//! The real image on a Docker engine. `tests/containers/run.sh` builds the image and runs these.

mod caller;
mod compose;
mod engine;
mod hosts;
mod image;
mod replicas;
