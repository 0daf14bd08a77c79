//! The three servers that Commonplace needs.

use std::fmt;

/// A kind of server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dependency {
    Postgres,
    /// Or Valkey.
    Redis,
    Nats,
}

impl Dependency {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Postgres, Self::Redis, Self::Nats];

    /// Its name in paths.
    pub fn name(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::Redis => "redis",
            Self::Nats => "nats",
        }
    }

    /// The environment variable from which the services read its URL.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Postgres => "COMMONPLACE_DATABASE_URL",
            Self::Redis => "COMMONPLACE_REDIS_URL",
            Self::Nats => "COMMONPLACE_NATS_URL",
        }
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Postgres => "Postgres",
            Self::Redis => "Redis",
            Self::Nats => "NATS",
        })
    }
}
