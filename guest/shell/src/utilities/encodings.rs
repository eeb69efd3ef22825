//! Utilities that show bytes as text: base64, checksums and dumps.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::Digest;

use crate::call::Call;
use crate::options::size;
use crate::shell::Outcome;
use crate::text::{self, hex};

pub(super) async fn base64(call: &mut Call<'_>) -> Outcome {
    let options = call.options("d|decode w|wrap: i|ignore-garbage")?;
    let input = call.open(&options.inputs()[0])?;
    if options.has("d") {
        let mut bytes = input.read_to_end().await?;
        bytes.retain(|byte| {
            if options.has("i") {
                byte.is_ascii_alphanumeric() || b"+/=".contains(byte)
            } else {
                *byte != b'\n'
            }
        });
        for group in bytes.chunks(4) {
            let decoded = BASE64_STANDARD.decode(group);
            // What an unpadded ending holds is written before the complaint.
            call.write(
                &decoded
                    .clone()
                    .or_else(|_| base64::prelude::BASE64_STANDARD_NO_PAD.decode(group))
                    .unwrap_or_default(),
            );
            decoded.map_err(|_| "invalid input")?;
        }
        return Ok(());
    }
    let width = options.number("w")?.unwrap_or(76_usize);
    // Three times the width in bytes makes four whole lines.
    let block = width.clamp(1, 1 << 20) * 3;
    let mut open = true;
    while open {
        call.flush().await?;
        open = input.fill().await?;
        let encoded = input
            .consume(if open { input.buffered() / block * block } else { usize::MAX }, |bytes| {
                BASE64_STANDARD.encode(bytes)
            });
        for line in encoded.as_bytes().chunks(if width == 0 { usize::MAX } else { width }) {
            call.write(line);
            call.print(if width == 0 { "" } else { "\n" });
        }
    }
    Ok(())
}

pub(super) async fn checksum(call: &mut Call<'_>) -> Outcome {
    let options = call.options("a|algorithm: c|check t|text quiet status")?;
    let digest: fn(&[u8]) -> String = match (call.name, options.value("a")) {
        ("md5sum", None) => |bytes| hex(&md5::Md5::digest(bytes)),
        ("sha1sum" | "shasum", None | Some("1")) => |bytes| hex(&sha1::Sha1::digest(bytes)),
        ("sha256sum", None) | ("shasum", Some("256")) => |bytes| hex(&sha2::Sha256::digest(bytes)),
        ("sha512sum", None) | ("shasum", Some("512")) => |bytes| hex(&sha2::Sha512::digest(bytes)),
        _ => return Err("that algorithm is not supported in this sandbox".into()),
    };
    if !options.has("c") {
        for name in options.inputs() {
            let bytes = call.read(&name).await;
            call.checked(bytes).inspect(|bytes| call.println(&format!("{}  {name}", digest(bytes))));
        }
        return Ok(());
    }
    let lines = call.all_records(&options.inputs(), b'\n').await?;
    let entries: Vec<_> = lines
        .iter()
        .filter_map(|line| line.split_once(' '))
        .filter(|(sum, _)| sum.len() == digest(b"").len())
        .collect();
    for (sum, name) in Some(entries)
        .filter(|entries| !entries.is_empty())
        .ok_or("no properly formatted checksum lines found")?
    {
        let name = name.strip_prefix([' ', '*']).unwrap_or(name);
        let verdict = call.read(name).await.map_or("FAILED open or read", |bytes| {
            if digest(&bytes).eq_ignore_ascii_case(sum) { "OK" } else { "FAILED" }
        });
        call.status |= i32::from(verdict != "OK");
        if !(options.has("status") || options.has("quiet") && verdict == "OK") {
            call.println(&format!("{name}: {verdict}"));
        }
    }
    Ok(())
}

/// At most `limit` bytes from offset `skip`, which may come from an endless device.
async fn excerpt(call: &mut Call<'_>, name: &str, skip: u64, limit: Option<&str>) -> Outcome<Vec<u8>> {
    let end = usize::try_from(limit.map_or(Ok(u64::MAX), size)?.saturating_add(skip)).unwrap_or(usize::MAX);
    let input = call.open(name)?;
    while input.buffered() < end && input.fill().await? {}
    Ok(input.consume(end, |bytes| bytes.get(skip as usize..).unwrap_or_default().to_vec()))
}

/// Prints each row of `width` bytes by its offset. Unless `verbose`, repeated rows become a `*`.
fn dump(call: &mut Call, bytes: &[u8], width: usize, verbose: bool, show: &dyn Fn(usize, &[u8]) -> String) {
    let (mut previous, mut starred) = (None, false);
    for (index, row) in bytes.chunks(width).enumerate() {
        let repeated = previous.replace(row) == Some(row) && !verbose;
        match (repeated, std::mem::replace(&mut starred, repeated)) {
            (true, true) => {}
            (true, false) => call.println("*"),
            _ => call.println(&show(index * width, row)),
        }
    }
}

fn visible(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| if (b' '..=b'~').contains(byte) { char::from(*byte) } else { '.' }).collect()
}

pub(super) async fn hexdump(call: &mut Call<'_>) -> Outcome {
    let options = call.options("C|canonical v n|length:")?;
    if !options.has("C") {
        return Err("only -C is supported in this sandbox".into());
    }
    let bytes = excerpt(call, &options.inputs()[0], 0, options.value("n")).await?;
    let half = |bytes: &[u8]| bytes.chunks(1).map(hex).collect::<Vec<_>>().join(" ");
    dump(call, &bytes, 16, options.has("v"), &|at, row| {
        format!("{at:08x}  {:48}  |{}|", row.chunks(8).map(half).collect::<Vec<_>>().join("  "), visible(row))
    });
    if !bytes.is_empty() {
        call.println(&format!("{:08x}", bytes.len()));
    }
    Ok(())
}

pub(super) async fn od(call: &mut Call<'_>) -> Outcome {
    let options =
        call.options("A|address-radix: t|format: N|read-bytes: j|skip-bytes: w|width? v c b x d")?;
    let formats: Vec<&str> = options
        .given
        .iter()
        .filter_map(|(key, value)| {
            [("t", value.as_str()), ("c", "c"), ("b", "o1"), ("x", "x2"), ("d", "u2")]
                .into_iter()
                .find(|pair| pair.0 == *key)
        })
        .map(|pair| pair.1)
        .collect();
    let layout = |format: &&str| match format.split_at_checked(1) {
        Some(("c", "")) => Ok(('c', 1)),
        Some((kind @ ("x" | "o" | "u" | "d"), unit @ ("" | "C" | "1" | "2" | "4" | "8"))) => Ok((
            char::from(kind.as_bytes()[0]),
            if unit == "C" { 1 } else { unit.parse().unwrap_or(4_usize) },
        )),
        _ => Err("that format is not supported in this sandbox"),
    };
    let layouts = formats
        .iter()
        .chain(formats.is_empty().then_some(&"o2"))
        .map(layout)
        .collect::<Result<Vec<_>, _>>()?;
    let skip = size(options.value("j").unwrap_or("0"))?;
    let bytes = excerpt(call, &options.inputs()[0], skip, options.value("N")).await?;
    let address = |at: usize| match (options.value("A"), at as u64 + skip) {
        (Some("n"), _) => String::new(),
        (Some("x"), at) => format!("{at:06x}"),
        (Some("d"), at) => format!("{at:07}"),
        (_, at) => format!("{at:07o}"),
    };
    let cell = |bytes: &[u8], (kind, unit): (char, usize)| {
        let value = bytes.iter().rev().fold(0_u64, |sum, byte| sum << 8 | u64::from(*byte));
        match (kind, char::from(value as u8)) {
            ('x', _) => format!(" {value:00$x}", unit * 2),
            ('d', _) => {
                let shift = 64 - unit * 8;
                format!(
                    " {:1$}",
                    (value << shift).cast_signed() >> shift,
                    (i64::MIN >> shift).to_string().len()
                )
            }
            ('u', _) => format!(" {value:0$}", (u64::MAX >> (64 - unit * 8)).to_string().len()),
            ('c', '\0') => "  \\0".into(),
            ('c', character @ ' '..='~') => format!("   {character}"),
            ('c', character) if let Some(letter) = text::control_letter(character) => format!("  \\{letter}"),
            _ => format!(" {value:00$o}", (unit * 8).div_ceil(3)),
        }
    };
    let width = options.number("w")?.unwrap_or(16_usize).max(1);
    let full_width =
        layouts.iter().map(|layout| cell(&[0], *layout).len() * width / layout.1).max().unwrap_or(0);
    dump(call, &bytes, width, options.has("v"), &|at, row| {
        // The lines of several formats are made equally wide.
        let line = |(index, layout): (usize, &(char, usize))| {
            let start = if index == 0 { address(at) } else { " ".repeat(address(at).len()) };
            let size = full_width * layout.1 / width;
            row.chunks(layout.1).fold(start, |line, bytes| format!("{line}{:>size$}", cell(bytes, *layout)))
        };
        layouts.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
    });
    if options.value("A") != Some("n") {
        call.println(&address(bytes.len()));
    }
    Ok(())
}

pub(super) async fn xxd(call: &mut Call<'_>) -> Outcome {
    let options = call.options("p s: r l: c: g: u")?;
    let skip = size(options.value("s").unwrap_or("0"))?;
    let bytes = excerpt(call, &options.inputs()[0], skip, options.value("l")).await?;
    if options.operands.len() > 1 || options.has("r") && !options.has("p") {
        return Err("an output operand, and -r without -p, are not supported in this sandbox".into());
    }
    if options.has("r") {
        let digits: Vec<u32> = bytes.iter().filter_map(|byte| char::from(*byte).to_digit(16)).collect();
        call.write(
            &digits.as_chunks().0.iter().map(|[high, low]| (high * 16 + low) as u8).collect::<Vec<_>>(),
        );
        return Ok(());
    }
    let digits = |bytes: &[u8]| if options.has("u") { hex(bytes).to_uppercase() } else { hex(bytes) };
    let columns = options.number::<u16>("c")?.map_or(if options.has("p") { 30 } else { 16 }, |columns| {
        if columns == 0 { bytes.len().max(1) } else { columns.into() }
    });
    let group = options.number("g")?.filter(|group| *group > 0).unwrap_or(2_usize);
    for (row, chunk) in bytes.chunks(columns).enumerate() {
        let shown = visible(chunk);
        let groups = chunk.chunks(group).map(digits).collect::<Vec<_>>().join(" ");
        let padding = " ".repeat(columns * 2 + columns.div_ceil(group) + 1 - groups.len());
        call.println(&if options.has("p") {
            digits(chunk)
        } else {
            format!("{:08x}: {groups}{padding}{shown}", (row * columns) as u64 + skip)
        });
    }
    Ok(())
}
