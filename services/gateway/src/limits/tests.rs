use clap::Parser;
use http::HeaderValue;

use super::{options::Rates, *};

const WRITE: Key = Key { budget: Budget::Write, owner: 7 };
const EVERYONE: Key = Key { budget: Budget::GlobalWrite, owner: 0 };
const TOKEN: Key = Key { budget: Budget::Token, owner: 9 };

fn buckets() -> Buckets {
    #[derive(Parser)]
    struct Arguments {
        #[command(flatten)]
        rates: Rates,
    }
    let arguments = ["", "--rate-write=10", "--rate-global-write=100", "--rate-token=170000"];
    Buckets::new(Arguments::parse_from(arguments).rates)
}

fn source(proxies: &str, peer: &str, forwarded: &[&[u8]]) -> Source {
    let mut headers = HeaderMap::new();
    for line in forwarded {
        headers.append("x-forwarded-for", HeaderValue::from_bytes(line).unwrap());
    }
    proxies.parse::<Proxies>().unwrap().source(Peer::Tcp(peer.parse().unwrap()), &headers)
}

fn direct(peer: &str) -> Source {
    source("", peer, &[])
}

#[test]
fn a_bucket_allows_a_burst_then_refills_evenly_up_to_its_limit() {
    let (mut buckets, start) = (buckets(), Instant::now());
    let mut admitted_at = |seconds| {
        let now = start + Duration::from_secs(seconds);
        let mut admit = || buckets.check(&[WRITE], now).map(|()| buckets.spend(&[WRITE], now));
        (0..50).filter(|_| admit().is_ok()).count()
    };
    assert_eq!([0, 5, 7, 19, 3600].map(&mut admitted_at), [10, 0, 1, 2, 10]);
}

#[test]
fn a_refusal_names_the_longest_wait() {
    let (mut buckets, now) = (buckets(), Instant::now());
    buckets.set_shared_level(WRITE, 0.5, now);
    buckets.set_shared_level(EVERYONE, 0.0, now);
    let expected = Shortage { budget: Budget::Write, wait: Duration::from_secs(3) };
    assert_eq!(buckets.check(&[EVERYONE, WRITE], now), Err(expected));
}

#[test]
fn credit_is_a_small_share_of_a_large_bucket() {
    let (mut buckets, now) = (buckets(), Instant::now());
    assert!(!buckets.has_credit(&[TOKEN, WRITE], now));
    while buckets.has_credit(&[TOKEN], now) {
        buckets.borrow(&[TOKEN], now);
    }
    assert_eq!(buckets.take_debts()[&TOKEN], 10_000);
    assert!(buckets.has_credit(&[TOKEN], now));
    buckets.set_shared_level(TOKEN, 9_999.0, now);
    assert!(!buckets.has_credit(&[TOKEN], now));
}

#[test]
fn an_answer_from_redis_does_not_forgive_a_newer_debt() {
    let (mut buckets, now) = (buckets(), Instant::now());
    buckets.borrow(&[TOKEN], now);
    buckets.set_shared_level(TOKEN, 1.0, now);
    assert!(buckets.check(&[TOKEN], now).is_err());
}

#[test]
fn forwarded_addresses_are_read_from_the_right_and_only_from_proxies() {
    let behind = |forwarded| source("10.0.0.0/8, fd00::1", "10.0.0.1", forwarded);
    let client = direct("192.0.2.1");
    assert!(behind(&[b"198.51.100.9, 192.0.2.1"]) == client);
    assert!(behind(&[b"198.51.100.9", b"192.0.2.1, fd00::1", b"10.2.2.2"]) == client);
    assert!(behind(&[b"\xff junk, 192.0.2.1:4711"]) == client);
    assert!(behind(&[b"::ffff:192.0.2.1"]) == client);
    assert!(behind(&[b"192.0.2.1, junk"]) == direct("10.0.0.1"));
    for hop in [&[b"[2001:db8::3]".as_slice()], &[b"[2001:db8::3]:44"], &[b"2001:db8::3"]] {
        assert!(source("10.0.0.1", "10.0.0.1", hop) == direct("2001:db8::3"));
    }
    assert!(behind(&[]) == direct("10.0.0.1"));
    assert!(source("10.0.0.0/8", "192.0.2.1", &[b"198.51.100.9"]) == client);
}

#[test]
fn ipv6_sources_are_their_first_64_bits() {
    assert!(direct("2001:db8:0:1::1") == direct("2001:db8:0:1:ffff::2"));
    assert!(direct("2001:db8:0:1::1") != direct("2001:db8:0:2::1"));
    assert!(direct("192.0.2.1") != direct("192.0.2.2"));
}
