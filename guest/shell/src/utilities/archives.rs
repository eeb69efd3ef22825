//! `gzip`, `tar`, `zip` and `unzip`. An archive is held in memory whole.

use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;

use crate::call::Call;
use crate::options::Options;
use crate::pattern::Pattern;
use crate::shell::{Outcome, Stop};
use crate::system::files::{self, About};
use crate::system::replace::Replacement;
use crate::system::{clock, modes};

impl From<ZipError> for Stop {
    fn from(error: ZipError) -> Self {
        Self::Error(error.to_string())
    }
}

fn compress(bytes: &[u8], level: Compression) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    encoder.write_all(bytes).and_then(|()| encoder.finish())
}

fn read_all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

pub(super) fn decompress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    read_all(MultiGzDecoder::new(bytes))
}

pub(super) async fn gzip(call: &mut Call<'_>) -> Outcome {
    let options = call.options(
        "d|decompress c|stdout k|keep f|force t|test n|no-name q|quiet 1|fast 2 3 4 5 6 7 8 9|best",
    )?;
    let level = options
        .given
        .iter()
        .rev()
        .find_map(|(key, _)| key.parse().ok())
        .map_or_else(Compression::default, Compression::new);
    let expanding = call.name != "gzip" || options.has("d") || options.has("t");
    for name in options.inputs() {
        let bytes = call.read(&name).await?;
        let bytes = if expanding { decompress(&bytes) } else { compress(&bytes, level) }.about(&name)?;
        if options.has("t") {
            continue;
        }
        if name == "-" || options.has("c") || call.name == "zcat" {
            call.write(&bytes);
            continue;
        }
        let target = if expanding {
            name.strip_suffix(".gz").ok_or_else(|| format!("{name}: unknown suffix"))?.into()
        } else {
            format!("{name}.gz")
        };
        if !options.has("f") && fs::symlink_metadata(call.shell.path(&target)).is_ok() {
            return Err(format!("{target} already exists").into());
        }
        let mode = files::mode_for_copy(&call.shell.path(&name));
        let modified = Some(files::modified(&fs::metadata(call.shell.path(&name)).about(&name)?));
        Replacement { modified, ..Replacement::of_bytes(&bytes, mode) }
            .put(&call.shell.path(&target))
            .about(&target)?;
        if !options.has("k") {
            fs::remove_file(call.shell.path(&name)).about(&name)?;
        }
    }
    Ok(())
}

/// Writes an archive's members below a folder.
struct Extraction {
    folder: String,
    /// Folders get their times last, since writing in them changes those.
    dated_folders: Vec<(String, SystemTime)>,
}

impl Extraction {
    fn new(folder: String) -> Self {
        Self { folder, dated_folders: Vec::new() }
    }

    /// `content` is `None` for a folder.
    fn add(
        &mut self,
        name: &str,
        content: Option<Vec<u8>>,
        mode: Option<u32>,
        second: Option<u64>,
    ) -> Outcome {
        if name.split('/').any(|part| part == "..") {
            return Err(format!("{name}: member name contains '..'").into());
        }
        let path = files::join(&self.folder, name.trim_start_matches('/'));
        let modified = second.and_then(|second| UNIX_EPOCH.checked_add(Duration::from_secs(second)));
        let Some(content) = content else {
            fs::create_dir_all(&path).about(name)?;
            self.dated_folders.extend(modified.map(|time| (path, time)));
            return Ok(());
        };
        fs::create_dir_all(files::folder_name(&path)).about(name)?;
        Ok(Replacement { modified, ..Replacement::of_bytes(&content, mode.unwrap_or(0o644)) }
            .put(&path)
            .about(name)?)
    }

    fn finish(self) -> Outcome {
        Ok(self
            .dated_folders
            .iter()
            .try_for_each(|(path, time)| files::date_folder(path, *time).about(path))?)
    }
}

/// A member's line in `tar -tv`.
fn describe(header: &tar::Header, name: &str, zone: jiff::tz::TimeZone) -> Outcome<String> {
    let named = |name: Option<&[u8]>, id: io::Result<u64>| {
        name.filter(|name| !name.is_empty()).map_or(id.unwrap_or(0).to_string(), crate::text::decode)
    };
    let owner = format!(
        "{}/{}",
        named(header.username_bytes(), header.uid()),
        named(header.groupname_bytes(), header.gid())
    );
    let (kind, link) = match (header.entry_type(), header.link_name_bytes()) {
        (tar::EntryType::Directory, _) => ('d', String::new()),
        (tar::EntryType::Symlink, Some(target)) => ('l', format!(" -> {}", crate::text::decode(&target))),
        _ => ('-', String::new()),
    };
    let time = clock::format(&clock::at_second(header.mtime()? as i64, zone)?, "%F %R")?;
    let (mode, width) = (modes::letters(header.mode()?), 18_usize.saturating_sub(owner.len()));
    Ok(format!("{kind}{mode} {owner} {:width$} {time} {name}{link}", header.size()?))
}

pub(super) async fn tar(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let mut args = call.args.to_vec();
    args.iter_mut().take(1).filter(|first| !first.starts_with('-')).for_each(|first| first.insert(0, '-'));
    let options = Options::parse(
        &args,
        "c|create x|extract t|list f|file: z|gzip v|verbose C|directory: O|to-stdout m|touch p h|dereference exclude: strip-components: no-same-owner",
    )?;
    let (file, folder) =
        (options.value("f").unwrap_or("-"), call.shell.path(options.value("C").unwrap_or(".")));
    let excluded = |name: &str| {
        options.values("exclude").map(|pattern| Pattern::new(pattern, false)).any(|pattern| {
            std::iter::successors(Some(name), |name| Some(name.split_once('/')?.1))
                .any(|tail| pattern.matches(tail))
        })
    };
    if options.has("c") {
        let mut builder = tar::Builder::new(Vec::new());
        for root in options.required()? {
            let start = if root.is_empty() { String::new() } else { files::join(&folder, root) };
            files::walk(root, &start, &mut |name, path, metadata| {
                if excluded(name) {
                    return Ok(false);
                }
                let content = if metadata.is_dir() { Vec::new() } else { fs::read(path).about(name)? };
                let name = if metadata.is_dir() { files::join(name, "") } else { name.into() };
                let mut header = tar::Header::new_gnu();
                header.set_entry_type(if metadata.is_dir() {
                    tar::EntryType::Directory
                } else {
                    tar::EntryType::Regular
                });
                header.set_size(content.len() as u64);
                header.set_mode(files::mode(path) & 0o777);
                header.set_mtime(files::modified_second(metadata) as u64);
                // The library would drop a leading `./`, which tar keeps.
                let member = name.trim_start_matches('/');
                match header.as_old_mut().name.get_mut(..member.len()) {
                    Some(field) => {
                        field.copy_from_slice(member.as_bytes());
                        header.set_cksum();
                        builder.append(&header, content.as_slice())
                    }
                    None => builder.append_data(&mut header, member, content.as_slice()),
                }
                .about(&name)?;
                if options.has("v") && file != "-" {
                    call.println(&name);
                }
                Ok(true)
            })?;
        }
        let bytes = builder.into_inner()?;
        return call
            .save(file, &if options.has("z") { compress(&bytes, Compression::default())? } else { bytes });
    }
    if options.last_of(&["x", "t"]).is_none() {
        return Err("needs one of -c, -x and -t".into());
    }
    let bytes = call.read(file).await?;
    let bytes = if bytes.starts_with(b"\x1f\x8b") { decompress(&bytes)? } else { bytes };
    let (mut unseen, mut extraction) = (options.operands.clone(), Extraction::new(folder));
    for entry in tar::Archive::new(bytes.as_slice()).entries()? {
        let entry = entry?;
        let (name, kind, mode) = (
            crate::text::decode(&entry.path_bytes()),
            entry.header().entry_type(),
            entry.header().mode().ok(),
        );
        let second = entry.header().mtime().ok().filter(|_| !options.has("m"));
        let selects = |wanted: &String| name == *wanted || name.starts_with(&files::join(wanted, ""));
        unseen.retain(|wanted| !selects(wanted));
        if kind.is_pax_global_extensions()
            || excluded(&name)
            || !options.operands.is_empty() && !options.operands.iter().any(selects)
        {
            continue;
        }
        if options.has("t") && options.has("v") {
            call.println(&describe(entry.header(), &name, clock::zone(call.shell.exported("TZ")))?);
        } else if options.has("t") || options.has("v") {
            call.println(&name);
        }
        let strip = options.number("strip-components")?.unwrap_or(0);
        match name.splitn(strip + 1, '/').nth(strip).filter(|_| options.has("x")) {
            Some(_) if options.has("O") => call.write(&read_all(entry)?),
            Some(name) if kind.is_dir() || kind.is_file() => {
                extraction.add(name, kind.is_file().then(|| read_all(entry)).transpose()?, mode, second)?
            }
            Some(name) => call.warn(&format!("{name}: links cannot be created in this sandbox")),
            None => {}
        }
    }
    extraction.finish()?;
    unseen.first().map_or(Ok(()), |name| Err(format!("{name}: Not found in archive").into()))
}

/// A zip archive holds local time, in even seconds.
fn zip_time(metadata: &fs::Metadata, zone: &jiff::tz::TimeZone) -> Option<zip::DateTime> {
    let time = clock::at_second((files::modified_second(metadata) + 1) & !1, zone.clone()).ok()?;
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::cast_unsigned);
    zip::DateTime::from_date_and_time(time.year().try_into().ok()?, month, day, hour, minute, second).ok()
}

fn second_of_zip_time(time: zip::DateTime, zone: &jiff::tz::TimeZone) -> Option<u64> {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i64::from);
    clock::second_of([time.year().into(), month, day, hour, minute, second], zone.clone())?.try_into().ok()
}

enum Member {
    /// By its index in the old archive. It is copied as stored, with its time, comment and password.
    Kept(usize),
    Added {
        name: String,
        settings: SimpleFileOptions,
        content: Vec<u8>,
    },
}

pub(super) async fn zip(call: &mut Call<'_>) -> Outcome {
    let (args, excludes) =
        call.args.split_at(call.args.iter().position(|arg| arg == "-x").unwrap_or(call.args.len()));
    let options = Options::parse(args, "r|recurse-paths q|quiet j|junk-paths D X 0 1|6|9")?;
    let (target, roots) = options.operands.split_first().ok_or("missing operand")?;
    let target = if files::base_name(target).contains('.') || target == "-" {
        target.clone()
    } else {
        format!("{target}.zip")
    };
    let method =
        if options.has("0") { zip::CompressionMethod::Stored } else { zip::CompressionMethod::Deflated };
    let zone = clock::zone(call.shell.exported("TZ"));
    let mut members = indexmap::IndexMap::new();
    let mut old = None;
    if target != "-" && fs::metadata(call.shell.path(&target)).is_ok_and(|old| old.is_file()) {
        let archive = old.insert(zip::ZipArchive::new(Cursor::new(call.read(&target).await?))?);
        for index in 0..archive.len() {
            members.insert(archive.by_index_raw(index)?.name_raw().to_vec(), Member::Kept(index));
        }
    }
    for root in roots {
        files::walk(root, &call.shell.path(root), &mut |name, path, metadata| {
            let name = if options.has("j") {
                files::base_name(name)
            } else {
                name.trim_start_matches("./").trim_start_matches('/')
            };
            let name = if metadata.is_dir() { files::join(name, "") } else { name.into() };
            let skipped = metadata.is_dir()
                && (options.has("D") || options.has("j") || matches!(name.as_str(), "" | "./"))
                || name == target;
            if !skipped
                && !excludes
                    .iter()
                    .any(|pattern| Pattern::new(pattern.trim_start_matches("./"), false).matches(&name))
            {
                let content = if metadata.is_dir() { Vec::new() } else { fs::read(path).about(&name)? };
                if !options.has("q") && target != "-" {
                    call.println(&format!("  adding: {name}"));
                }
                let settings = SimpleFileOptions::default()
                    .compression_method(method)
                    .unix_permissions(files::mode(path))
                    .last_modified_time(zip_time(metadata, &zone).unwrap_or_default());
                let added = Member::Added { name: name.clone(), settings, content };
                members.insert(crate::text::encode(&name).to_vec(), added);
            }
            Ok(options.has("r"))
        })?;
    }
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for member in members.into_values() {
        match member {
            Member::Kept(index) => {
                if let Some(old) = &mut old {
                    writer.raw_copy_file(old.by_index_raw(index)?)?;
                }
            }
            Member::Added { name, settings, .. } if name.ends_with('/') => {
                writer.add_directory(name, settings)?
            }
            Member::Added { name, settings, content } => {
                writer.start_file(name, settings)?;
                writer.write_all(&content)?;
            }
        }
    }
    old.map_or(Ok(()), |old| writer.set_raw_comment(old.comment().into()))?;
    call.save(&target, &writer.finish()?.into_inner())
}

pub(super) async fn unzip(call: &mut Call<'_>) -> Outcome {
    call.failure = 9;
    let options = call.options("q o n p j t d: Z 1")?;
    let (file, wanted) = options.operands.split_first().ok_or("missing operand")?;
    let mut archive = zip::ZipArchive::new(Cursor::new(call.read(file).await?))?;
    let (folder, loud) =
        (options.value("d").unwrap_or_default(), options.last_of(&["q", "p", "Z"]).is_none());
    if loud {
        call.println(&format!("Archive:  {file}"));
    }
    call.status = 11;
    let zone = clock::zone(call.shell.exported("TZ"));
    let mut extraction = Extraction::new(files::join(&call.shell.cwd, folder));
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let (name, mode, stored) = (
            crate::text::decode(member.name_raw()),
            member.unix_mode(),
            member.compression() == zip::CompressionMethod::Stored,
        );
        if !wanted.is_empty() && !wanted.iter().any(|pattern| Pattern::new(pattern, false).matches(&name)) {
            continue;
        }
        call.status = 0;
        let second = member.last_modified().and_then(|time| second_of_zip_time(time, &zone));
        let content = (!name.ends_with('/')).then(|| read_all(member)).transpose()?;
        let name = if options.has("j") { name.rsplit('/').next().unwrap_or_default() } else { &name };
        let shown = files::join(folder, name);
        match options.last_of(&["Z", "p", "t"]) {
            Some("Z") => call.println(name),
            Some("p") => call.write(&content.unwrap_or_default()),
            Some(_) => {}
            None if content.is_some() && !options.has("o") && call.open(&shown).is_ok() => options
                .has("n")
                .then_some(())
                .ok_or_else(|| format!("{shown} exists; use -o to replace it"))?,
            None => {
                if loud {
                    call.println(&if content.is_none() {
                        format!("   creating: {shown}")
                    } else {
                        format!("{:>11}: {shown:<22}  ", if stored { "extracting" } else { "inflating" })
                    });
                }
                extraction.add(name, content, mode, second)?;
            }
        }
    }
    extraction.finish()
}
