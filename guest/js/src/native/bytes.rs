//! Searching and hashing bytes, and URLs.

use rquickjs::{Object, Result, TypedArray};
use sha2::Digest;
use url::{Url, quirks};

use super::{Bytes, functions};

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "findBytes" => |bytes, wanted, from: usize| with_both(bytes, wanted, |bytes, wanted| {
            bytes.get(from..).and_then(|rest| memchr::memmem::find(rest, wanted)).map_or(-1.0, |at| (from + at) as f64)
        }),
        "compareBytes" => |left, right| with_both(left, right, |left, right| left.cmp(right) as i32),
        "hash" => hash,
        "parseUrl" => |input: String, base: Option<String>| {
            base.map_or_else(|| Url::parse(&input), |base| Url::parse(&base)?.join(&input)).ok().map(|url| url_parts(&url))
        },
        "changeUrl" => change_url,
        "domainToAscii" => |domain: String| quirks::domain_to_ascii(&domain),
        "domainToUnicode" => |domain: String| quirks::domain_to_unicode(&domain),
    }
}

/// Looks at two arrays without copying them.
fn with_both<T>(first: TypedArray<u8>, second: TypedArray<u8>, look: impl FnOnce(&[u8], &[u8]) -> T) -> T {
    // SAFETY: `look` runs no JavaScript, which could move the bytes.
    unsafe { look(first.as_bytes().unwrap_or_default(), second.as_bytes().unwrap_or_default()) }
}

fn hash(algorithm: String, Bytes(bytes): Bytes) -> Option<Bytes> {
    Some(Bytes(match algorithm.as_str() {
        "md5" => md5::Md5::digest(bytes).to_vec(),
        "sha1" => sha1::Sha1::digest(bytes).to_vec(),
        "sha224" => sha2::Sha224::digest(bytes).to_vec(),
        "sha256" => sha2::Sha256::digest(bytes).to_vec(),
        "sha384" => sha2::Sha384::digest(bytes).to_vec(),
        "sha512" => sha2::Sha512::digest(bytes).to_vec(),
        _ => return None,
    }))
}

/// In the order of `URL_PARTS` in `node/adapters.js`.
fn url_parts(url: &Url) -> Vec<String> {
    let getters = [
        quirks::href,
        quirks::protocol,
        quirks::username,
        quirks::password,
        quirks::host,
        quirks::hostname,
        quirks::port,
        quirks::pathname,
        quirks::search,
        quirks::hash,
    ];
    getters.iter().map(|get| get(url).to_owned()).chain([quirks::origin(url)]).collect()
}

/// As the standard says, a value that does not fit is ignored.
fn change_url(href: String, part: String, value: String) -> Option<Vec<String>> {
    let mut url = Url::parse(&href).ok()?;
    let _ = match part.as_str() {
        "href" => Ok(quirks::set_href(&mut url, &value).ok()?),
        "protocol" => quirks::set_protocol(&mut url, &value),
        "username" => quirks::set_username(&mut url, &value),
        "password" => quirks::set_password(&mut url, &value),
        "host" => quirks::set_host(&mut url, &value),
        "hostname" => quirks::set_hostname(&mut url, &value),
        "port" => quirks::set_port(&mut url, &value),
        "pathname" => {
            quirks::set_pathname(&mut url, &value);
            Ok(())
        }
        "search" => {
            quirks::set_search(&mut url, &value);
            Ok(())
        }
        _ => {
            quirks::set_hash(&mut url, &value);
            Ok(())
        }
    };
    Some(url_parts(&url))
}
