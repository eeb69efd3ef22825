//! Utilities that describe the machine, the user and the time.

use jiff::Timestamp;

use crate::call::Call;
use crate::shell::Outcome;
use crate::system::clock;
use crate::system::files::{self, About};

pub(super) const USER: &str = "sandbox";
pub(super) const USER_ID: &str = "1000";
const HOST: &str = "sandbox";
const MACHINE: &str = "wasm32";

pub(super) fn date(call: &mut Call) -> Outcome {
    let options = call.options("u|utc|universal d|date: r|reference: I|iso-8601? R|rfc-email rfc-3339:")?;
    let zone = clock::zone(call.shell.exported("TZ").filter(|_| !options.has("u")));
    let time = match (options.value("d"), options.value("r")) {
        (Some(date), _) => clock::parse(date, zone)?,
        (_, Some(name)) => clock::at_second(
            files::modified_second(&std::fs::metadata(call.shell.path(name)).about(name)?),
            zone,
        )?,
        _ => Timestamp::now().to_zoned_datetime(zone),
    };
    let format = match (options.operands.as_slice(), options.value("I"), options.value("rfc-3339")) {
        ([format], ..) => format.strip_prefix('+').ok_or_else(|| format!("invalid date '{format}'"))?,
        ([_, extra, ..], ..) => return Err(format!("extra operand '{extra}'").into()),
        (_, Some("" | "date"), _) | (.., Some("date")) => "%F",
        (_, Some("hours"), _) => "%FT%H%:z",
        (_, Some("minutes"), _) => "%FT%H:%M%:z",
        (_, Some("seconds" | "s"), _) => "%FT%T%:z",
        (_, Some("ns"), _) => "%FT%T,%N%:z",
        (.., Some("seconds")) => "%F %T%:z",
        (.., Some("ns")) => "%F %T.%N%:z",
        (_, Some(unit), _) | (.., Some(unit)) => return Err(format!("invalid argument '{unit}'").into()),
        _ if options.has("R") => "%a, %d %b %Y %T %z",
        _ => "%a %b %e %T %Z %Y",
    };
    call.println(&clock::format(&time, format)?);
    Ok(())
}

/// The utilities that print one fixed fact.
pub(super) fn fact(call: &mut Call) -> Outcome {
    call.options("s f all")?;
    call.println(match call.name {
        "arch" => MACHINE,
        "hostname" => HOST,
        "nproc" => "1",
        _ => USER,
    });
    Ok(())
}

pub(super) fn id(call: &mut Call) -> Outcome {
    let options = call.options("u|user g|group G|groups n|name r")?;
    match options.last_of(&["u", "g", "G"]) {
        Some(_) => call.println(if options.has("n") { USER } else { USER_ID }),
        None => {
            call.println(&["uid", "gid", "groups"].map(|kind| format!("{kind}={USER_ID}({USER})")).join(" "))
        }
    }
    Ok(())
}

pub(super) fn uname(call: &mut Call) -> Outcome {
    let options =
        call.options("a|all s|kernel-name n|nodename r|kernel-release m|p|machine o|operating-system")?;
    let facts = [("s", "Linux"), ("n", HOST), ("r", "0.0.0-skillcell"), ("m", MACHINE), ("o", "GNU/Linux")];
    let chosen = facts
        .into_iter()
        .filter(|(key, _)| options.has(key) || options.has("a") || *key == "s" && options.given.is_empty());
    call.println(&chosen.map(|(_, fact)| fact).collect::<Vec<_>>().join(" "));
    Ok(())
}

/// Answers for a dumb terminal: a size, and no other capability.
pub(super) fn tput(call: &mut Call) -> Outcome {
    match call.args.first().map(String::as_str) {
        Some("cols") => call.println("80"),
        Some("lines") => call.println("24"),
        Some("colors") => call.println("-1"),
        _ => call.status = 1,
    }
    Ok(())
}

pub(super) fn uuidgen(call: &mut Call) -> Outcome {
    call.options("r|random")?;
    let [a, b, c, d] = [(); 4].map(|()| files::random());
    call.println(&format!(
        "{a:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{d:08x}",
        b >> 16,
        b & 0xfff,
        c >> 18 | 0x8000,
        c & 0xffff
    ));
    Ok(())
}
