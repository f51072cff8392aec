//! The envelope that `--offload-compress` puts round a bundle.

use super::damaged;
use super::read::{check_end, number};
use crate::{Error, ErrorKind, MAX_INPUT_BYTES};

pub(super) const MAGIC: &[u8] = b"CCOB";
const ZLIB: usize = 0;
const ZSTD: usize = 1;

/// The bundle inside.
pub(super) fn expand(file: &[u8]) -> Result<Vec<u8>, Error> {
    let mut rest = &file[MAGIC.len()..];
    let (version, method) = (number::<2>(&mut rest)?, number::<2>(&mut rest)?);
    let (total, size) = match version {
        1 => (file.len(), number::<4>(&mut rest)?),
        2 => (number::<4>(&mut rest)?, number::<4>(&mut rest)?),
        3 => (number::<8>(&mut rest)?, number::<8>(&mut rest)?),
        _ => return Err(unsupported(format!("version {version} of compressed offload bundles"))),
    };
    // A hash that serves as a key for caches.
    number::<8>(&mut rest)?;
    if ![ZLIB, ZSTD].contains(&method) {
        return Err(unsupported(format!("compression method {method} of offload bundles")));
    }
    if size > MAX_INPUT_BYTES {
        let message = format!("the bundle expands to more than the limit of {MAX_INPUT_BYTES} bytes");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let packed = file.get(file.len() - rest.len()..total).ok_or_else(|| damaged("it is cut short"))?;
    check_end(&file[total..])?;
    decompress(method, packed, size)
}

fn unsupported(what: String) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{what} is not supported"))
}

#[cfg(feature = "compression")]
fn decompress(method: usize, packed: &[u8], size: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = vec![0; size];
    let written = match method {
        ZLIB => miniz_oxide::inflate::decompress_slice_iter_to_slice(
            &mut bytes,
            [packed].into_iter(),
            true,
            false,
        )
        .ok(),
        _ => ruzstd::decoding::FrameDecoder::new().decode_all(packed, &mut bytes).ok(),
    };
    (written == Some(size))
        .then_some(bytes)
        .ok_or_else(|| damaged("it does not expand to the size that it states"))
}

#[cfg(not(feature = "compression"))]
fn decompress(_: usize, _: &[u8], _: usize) -> Result<Vec<u8>, Error> {
    Err(Error::new(ErrorKind::Unsupported, "this build of Wavesmith does not read compressed bundles")
        .with_help("enable the cargo feature `compression`"))
}
