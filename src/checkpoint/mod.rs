//! The checkpoint format.
//!
//! | bytes  | what, little-endian                                  |
//! | ------ | ---------------------------------------------------- |
//! | 0..8   | `DRIFTWSE`                                           |
//! | 8..12  | the format's version                                 |
//! | 12..20 | the length of the body                               |
//! | 20..24 | the CRC-32 of the bytes before this and of the body  |
//! | 24..   | the body: a `saved::Player`   in MessagePack         |
//!
//! The body is data only. A checksum catches accidents, not forgery, so every learner also checks
//! its own state on the way in. Any change to a saved field needs a new version and a migration.

mod v1;
mod v2;

use std::io::Read;

use crate::error::{Error, Result, ensure};
use crate::player::Player;
use crate::saved::parse;
use crate::spec;

const MAGIC: &[u8; 8] = b"DRIFTWSE";
const VERSION: u32 = 3;
const HEADER: usize = 24;

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&bytes[..20]);
    hasher.update(&bytes[HEADER..]);
    hasher.finalize().to_le_bytes()
}

pub fn encode(player: &Player) -> Result<Vec<u8>> {
    let mut bytes = vec![0; HEADER];
    rmp_serde::encode::write_named(&mut bytes, &player.save()?)
        .map_err(|error| Error::Type(error.to_string()))?;
    let length = (bytes.len() - HEADER) as u64;
    bytes[..20]
        .copy_from_slice(&[&MAGIC[..], &VERSION.to_le_bytes(), &length.to_le_bytes()].concat());
    let sum = checksum(&bytes);
    bytes[20..HEADER].copy_from_slice(&sum);
    Ok(bytes)
}

/// Reads no further than the header, unless that is ours.
pub fn decode(mut source: impl Read) -> Result<Player> {
    let mut bytes = Vec::new();
    source.by_ref().take(HEADER as u64).read_to_end(&mut bytes)?;
    ensure!(bytes.iter().zip(MAGIC).all(|(a, b)| a == b), "this is not a driftwise checkpoint");
    ensure!(
        bytes.len() == HEADER,
        "the checkpoint is truncated: it has only {} bytes",
        bytes.len()
    );
    let version = u32::from_le(bytemuck::pod_read_unaligned(&bytes[8..12]));
    let length = u64::from_le(bytemuck::pod_read_unaligned(&bytes[12..20]));
    ensure!(
        version <= VERSION,
        "the checkpoint has format version {version}, newer than the {VERSION} that this driftwise \
         reads; upgrade driftwise"
    );
    let found = source.take(length.saturating_add(1)).read_to_end(&mut bytes)? as u64;
    ensure!(found >= length, "the checkpoint is truncated: it has {found} of {length} bytes");
    ensure!(
        bytes[20..HEADER] == checksum(&bytes),
        "the checkpoint has been altered: its checksum is wrong"
    );

    let saved = match version {
        ..=1 => parse(&bytes[HEADER..]).and_then(v1::Player::migrate),
        2 => parse(&bytes[HEADER..]).and_then(v2::migrate),
        _ => parse(&bytes[HEADER..]),
    };
    saved
        .and_then(|saved| Player::restore(saved, spec::restore))
        .map_err(|reason| Error::Value(format!("the checkpoint holds no valid learner: {reason}")))
}
