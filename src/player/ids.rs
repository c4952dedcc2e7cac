//! Ticket ids. Each process counts up from a random start, so an id names one action among all
//! learners, copies and restarts: two processes that issue n ids between them share one with
//! probability n / 2^52.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::math::random::Seed;

/// Format version 1 counted from zero, and its tickets may still be open.
const FIRST: u64 = 1 << 40;
/// Zero until a start is drawn.
static NEXT: AtomicU64 = AtomicU64::new(0);

/// Below 2^53, so that it is exact as a float.
pub fn fresh() -> u64 {
    if NEXT.load(Relaxed) == 0 {
        // If another thread got there first, its start will do.
        let _ = NEXT.compare_exchange(0, FIRST + (Seed::new(None).root() >> 12), Relaxed, Relaxed);
    }
    NEXT.fetch_add(1, Relaxed)
}

/// For a forked process, which would otherwise issue its parent's ids.
pub fn start_afresh() {
    NEXT.store(0, Relaxed);
}
