//! What every request shares.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use commonplace_runtime::{Capacity, Shutdown};
use commonplace_types::Token;
use commonplace_upstream::{Connector, Pool};

use crate::{
    limits::Limiter,
    options::Options,
    upstream::{AffinityCache, CommitClient, EngramClient, SearchClient},
};

/// How long a new gateway waits for every service before it settles for some.
const WARM_UP: Duration = Duration::from_secs(10);

/// The state of a running gateway.
pub(crate) struct Gateway {
    pub options: Options,
    pub shutdown: Shutdown,
    pub commit: Arc<Pool<CommitClient>>,
    pub search: Arc<Pool<SearchClient>>,
    pub affinities: AffinityCache,
    /// `None` if the board is off.
    pub engram: Option<Arc<Pool<EngramClient>>>,
    pub limiter: Limiter,
    /// Held by large bodies, in either direction.
    pub bytes: Capacity,
    /// The board's bodies have their own capacity, so that the public cannot take the tenants'.
    pub public_bytes: Capacity,
    started: Instant,
}

impl Gateway {
    /// Starts looking for the services. None has to be there yet.
    pub(crate) fn start(options: Options, shutdown: Shutdown) -> anyhow::Result<Arc<Self>> {
        let upstream = &options.upstream;
        let urls = [&upstream.commit_url, &upstream.search_url, &upstream.engram_url];
        let connector = Connector::new(&upstream.tls, urls.into_iter().flatten())?;
        let has_board = options.board.engrams;
        anyhow::ensure!(
            !(has_board && upstream.engram_url.is_empty()),
            "give --engram-url, or --engrams off to serve only private knowledge"
        );
        let key = options.board.engram_key.as_deref().unwrap_or_default();
        let bytes = usize::try_from(options.max_bytes_in_flight)?;
        Ok(Arc::new(Self {
            commit: Pool::start(&connector, &upstream.commit_url, ()),
            search: Pool::start(&connector, &upstream.search_url, ()),
            affinities: AffinityCache::new(),
            engram: has_board
                .then(|| Pool::start(&connector, &upstream.engram_url, Token::new(key))),
            limiter: Limiter::start(&options.limits, key)?,
            bytes: Capacity::new("bytes in flight", bytes),
            public_bytes: Capacity::new("public bytes in flight", bytes / 4),
            started: Instant::now(),
            shutdown,
            options,
        }))
    }

    /// Whether a balancer should send requests here. One service's outage must not take the others'
    /// routes with it, so once warm, any live service is enough.
    pub(crate) fn is_ready(&self) -> bool {
        let board = self.engram.as_ref().map(|engram| engram.is_live());
        let live = [Some(self.commit.is_live()), Some(self.search.is_live()), board];
        let warm = self.started.elapsed() > WARM_UP;
        !self.shutdown.draining.is_cancelled()
            && if warm { live.contains(&Some(true)) } else { !live.contains(&Some(false)) }
    }
}
