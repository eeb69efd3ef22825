//! `find`. Folders are visited in the order of their names.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::fs::{self, FileType, Metadata};
use std::rc::Rc;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::call::Call;
use crate::format::facts;
use crate::options::number;
use crate::pattern::Pattern;
use crate::regex::{Regex, Syntax};
use crate::shell::Outcome;
use crate::system::clock;
use crate::system::files::{self, About};
use crate::system::tasks::Boxed;
use crate::text::{Escapes, decode, unescape};

enum Expression {
    Constant(bool),
    Not(Box<Expression>),
    And(Box<Expression>, Box<Expression>),
    Or(Box<Expression>, Box<Expression>),
    Name(Pattern),
    Path(Pattern),
    Regex(Rc<Regex>),
    Type(String),
    Empty,
    Newer(SystemTime),
    /// Age in units of this many seconds.
    Age(u64, Ordering, u64),
    Size(u64, Ordering, u64),
    /// `-` wants all of the bits, `/` any of them, and `=` exactly those.
    Mode(char, u32),
    Prune,
    Quit,
    Delete,
    Print(String),
    Execute {
        words: Vec<String>,
        in_folder: bool,
    },
    /// `-exec ... {} +`, by its place among the batches.
    Batch(usize),
}

#[derive(Default)]
struct Search {
    min_depth: usize,
    max_depth: Option<usize>,
    follow_links: bool,
    contents_first: bool,
    extended: bool,
    has_action: bool,
    /// Each command, and how many words it had before any file was added.
    batches: Vec<(Vec<String>, usize)>,
    pruned: bool,
    quit: bool,
}

struct Entry<'a> {
    root: &'a str,
    name: &'a str,
    path: String,
    depth: usize,
    kind: FileType,
    /// Most searches need only the type, which the folder's listing gives.
    metadata: OnceCell<Metadata>,
}

impl Entry<'_> {
    fn metadata(&self) -> Result<&Metadata, String> {
        if let Some(metadata) = self.metadata.get() {
            return Ok(metadata);
        }
        let metadata = fs::symlink_metadata(&self.path).about(self.name)?;
        Ok(self.metadata.get_or_init(|| metadata))
    }
}

fn eat(args: &mut &[String], words: &[&str]) -> bool {
    args.first().is_some_and(|arg| words.contains(&arg.as_str())) && args.split_off_first().is_some()
}

fn comparison(text: &str) -> Result<(Ordering, u64), String> {
    let order = if text.starts_with('+') {
        Ordering::Greater
    } else if text.starts_with('-') {
        Ordering::Less
    } else {
        Ordering::Equal
    };
    Ok((order, number(text.trim_start_matches(['+', '-']))?))
}

fn type_letter(kind: FileType) -> char {
    if kind.is_dir() {
        'd'
    } else if kind.is_symlink() {
        'l'
    } else {
        'f'
    }
}

impl Search {
    fn either(&mut self, call: &Call, args: &mut &[String]) -> Outcome<Expression> {
        let mut left = self.primary(call, args)?;
        while args.first().is_some_and(|arg| !matches!(arg.as_str(), "-o" | "-or" | ")")) {
            eat(args, &["-a", "-and"]);
            left = Expression::And(left.into(), self.primary(call, args)?.into());
        }
        Ok(if eat(args, &["-o", "-or"]) {
            Expression::Or(left.into(), self.either(call, args)?.into())
        } else {
            left
        })
    }

    fn primary(&mut self, call: &Call, args: &mut &[String]) -> Outcome<Expression> {
        let word = args.split_off_first().ok_or("expected an expression")?.as_str();
        let mut value = || {
            args.split_off_first().map(String::as_str).ok_or_else(|| format!("missing argument to `{word}'"))
        };
        self.has_action |= word.starts_with("-print") || matches!(word, "-delete" | "-exec" | "-execdir");
        match word {
            "-mindepth" => self.min_depth = number(value()?)?,
            "-maxdepth" => self.max_depth = Some(number(value()?)?),
            "-regextype" => self.extended = value()?.ends_with("extended"),
            "-depth" | "-delete" => self.contents_first = true,
            _ => {}
        }
        Ok(match word {
            "!" | "-not" => Expression::Not(self.primary(call, args)?.into()),
            "(" => {
                let inner = self.either(call, args)?;
                eat(args, &[")"]).then_some(inner).ok_or("missing `)'")?
            }
            "-mindepth" | "-maxdepth" | "-regextype" | "-depth" | "-true" | "-readable" | "-xdev" => {
                Expression::Constant(true)
            }
            "-false" => Expression::Constant(false),
            "-name" | "-iname" => Expression::Name(Pattern::new(value()?, word == "-iname")),
            "-path" | "-ipath" | "-wholename" => Expression::Path(Pattern::new(value()?, word == "-ipath")),
            "-regex" | "-iregex" => {
                // The default is Emacs's syntax: basic, with `+` and `?` as operators.
                let source = if self.extended {
                    format!("^({})$", value()?)
                } else {
                    format!("^\\({}\\)$", value()?.replace('+', "\\+").replace('?', "\\?"))
                };
                Expression::Regex(Regex::posix(
                    &source,
                    if self.extended { Syntax::Extended } else { Syntax::Basic },
                    word == "-iregex",
                )?)
            }
            "-type" => Expression::Type(value()?.into()),
            "-empty" => Expression::Empty,
            "-newer" => Expression::Newer(files::modified(
                &value().and_then(|name| fs::metadata(call.shell.path(name)).about(name))?,
            )),
            "-newermt" => Expression::Newer(clock::system_time(&clock::parse(
                value()?,
                clock::zone(call.shell.exported("TZ")),
            )?)),
            "-mtime" | "-mmin" => comparison(value()?).map(|(order, count)| {
                Expression::Age(if word == "-mmin" { 60 } else { 86_400 }, order, count)
            })?,
            "-size" => {
                let text = value()?;
                let unit = [('c', 1), ('k', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)]
                    .into_iter()
                    .find_map(|(letter, unit)| Some((text.strip_suffix(letter)?, unit)));
                let (count, unit) = unit.unwrap_or((text, 512));
                comparison(count).map(|(order, count)| Expression::Size(unit, order, count))?
            }
            "-executable" => Expression::Mode('/', 0o100),
            "-writable" => Expression::Mode('/', 0o200),
            "-perm" => {
                let text = value()?;
                let kind = text.chars().next().filter(|kind| "-/".contains(*kind)).unwrap_or('=');
                Expression::Mode(
                    kind,
                    crate::system::modes::changed(0, text.trim_start_matches(['-', '/']), false, 0o777)?,
                )
            }
            "-prune" => Expression::Prune,
            "-quit" => Expression::Quit,
            "-delete" => Expression::Delete,
            "-print" => Expression::Print("%p\n".into()),
            "-print0" => Expression::Print("%p\0".into()),
            "-printf" => Expression::Print(decode(&unescape(value()?, Escapes::Format).0)),
            "-exec" | "-execdir" => {
                let end = (1..args.len())
                    .find(|at| args[*at] == ";" || args[*at] == "+" && args[at - 1] == "{}")
                    .ok_or("missing argument to `-exec'")?;
                let (mut words, batched) = (args[..end].to_vec(), args[end] == "+" && word == "-exec");
                *args = &args[end + 1..];
                if !batched {
                    return Ok(Expression::Execute { words, in_folder: word == "-execdir" });
                }
                words.pop();
                self.batches.push((words, end - 1));
                Expression::Batch(self.batches.len() - 1)
            }
            _ => return Err(format!("`{word}' is unknown, or not supported in this sandbox").into()),
        })
    }

    fn check<'a>(
        &'a mut self,
        call: &'a mut Call<'_>,
        expression: &'a Expression,
        entry: &'a Entry<'_>,
    ) -> Boxed<'a, Outcome<bool>> {
        let Entry { name, path, kind, .. } = entry;
        Box::pin(async move {
            match expression {
                Expression::Prune => self.pruned = true,
                Expression::Quit => self.quit = true,
                Expression::Batch(at) => self.batches[*at].0.push((*name).into()),
                Expression::Print(format) => call.print(&describe(call, format, entry)?),
                _ => {}
            }
            Ok(match expression {
                Expression::Prune | Expression::Quit | Expression::Batch(_) | Expression::Print(_) => true,
                Expression::Constant(value) => *value,
                Expression::Not(inner) => !self.check(call, inner, entry).await?,
                Expression::And(left, right) => {
                    self.check(call, left, entry).await?
                        && !self.quit
                        && self.check(call, right, entry).await?
                }
                Expression::Or(left, right) => {
                    self.check(call, left, entry).await? || self.check(call, right, entry).await?
                }
                Expression::Name(pattern) => pattern.matches(files::base_name(name)),
                Expression::Path(pattern) => pattern.matches(name),
                Expression::Regex(regex) => regex.is_match(name)?,
                Expression::Type(letters) => letters.contains(type_letter(*kind)),
                Expression::Empty if kind.is_dir() => files::list(path).is_ok_and(|names| names.is_empty()),
                Expression::Empty => entry.metadata()?.len() == 0,
                Expression::Newer(time) => files::modified(entry.metadata()?) > *time,
                Expression::Age(unit, order, count) => {
                    let age = files::modified(entry.metadata()?).elapsed().unwrap_or_default().as_secs();
                    (age / unit + u64::from(*unit == 60 && order.is_ge())).cmp(count) == *order
                }
                Expression::Size(unit, order, count) => {
                    entry.metadata()?.len().div_ceil(*unit).cmp(count) == *order
                }
                Expression::Mode('-', bits) => files::mode(path) & bits == *bits,
                Expression::Mode('/', bits) => files::mode(path) & bits != 0,
                Expression::Mode(_, bits) => files::mode(path) & 0o777 == *bits,
                Expression::Delete => {
                    *name == "."
                        || call
                            .checked(
                                if kind.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }
                                    .about(name),
                            )
                            .is_some()
                }
                Expression::Execute { words, in_folder } => {
                    call.flush().await?;
                    let mut child = call.shell.fork();
                    let name =
                        if *in_folder { format!("./{}", files::base_name(name)) } else { (*name).into() };
                    if *in_folder {
                        child.cwd = files::normalize(files::folder_name(path));
                    }
                    child
                        .run_program(&words.iter().map(|word| word.replace("{}", &name)).collect::<Vec<_>>())
                        .await
                        == 0
                }
            })
        })
    }

    async fn visit(
        &mut self,
        call: &mut Call<'_>,
        expression: &Expression,
        root: &str,
        name: &str,
        depth: usize,
        listed: Option<FileType>,
    ) -> Outcome {
        let path = call.shell.path(name);
        let metadata = OnceCell::new();
        let kind = match listed.filter(|kind| !(self.follow_links && kind.is_symlink())) {
            Some(kind) => kind,
            None => {
                let followed = self.follow_links.then(|| fs::metadata(&path).ok()).flatten();
                let found =
                    followed.map_or_else(|| fs::symlink_metadata(&path), Ok).about(&format!("'{name}'"));
                let Some(found) = call.checked(found) else { return Ok(()) };
                metadata.get_or_init(|| found).file_type()
            }
        };
        let entry = Entry { root, name, path, depth, kind, metadata };
        self.pruned = false;
        if depth >= self.min_depth && !self.contents_first {
            self.check(call, expression, &entry).await?;
        }
        if kind.is_dir() && !self.pruned && self.max_depth != Some(depth) {
            for (child, kind) in call
                .checked(files::list_with_types(&entry.path).about(&format!("'{name}'")))
                .unwrap_or_default()
            {
                if !self.quit {
                    Box::pin(self.visit(
                        call,
                        expression,
                        root,
                        &files::join(name, &child),
                        depth + 1,
                        Some(kind),
                    ))
                    .await?;
                }
            }
        }
        if depth >= self.min_depth && self.contents_first && !self.quit {
            self.check(call, expression, &entry).await?;
        }
        call.pace().await
    }
}

fn describe(call: &Call, format: &str, entry: &Entry) -> Result<String, String> {
    facts(format, &mut |letters, conversion| {
        Some(conversion.text(&match letters.next()? {
            'p' => entry.name.into(),
            'P' => entry.name[entry.root.len()..].trim_start_matches('/').into(),
            'f' => files::base_name(entry.name).into(),
            'h' => files::folder_name(entry.name).into(),
            's' => entry.metadata().ok()?.len().to_string(),
            'd' => entry.depth.to_string(),
            'y' => type_letter(entry.kind).into(),
            'm' => format!("{:o}", files::mode(&entry.path) & 0o777),
            'T' => {
                let modified = files::modified(entry.metadata().ok()?);
                let format = match letters.next()? {
                    '@' => {
                        return modified
                            .duration_since(UNIX_EPOCH)
                            .ok()
                            .map(|since| format!("{}.{:09}0", since.as_secs(), since.subsec_nanos()));
                    }
                    '+' => "%F+%T.%N0".into(),
                    letter @ ('S' | 'T') => format!("%{letter}.%N0"),
                    letter => format!("%{letter}"),
                };
                clock::format(
                    &jiff::Timestamp::try_from(modified)
                        .ok()?
                        .to_zoned_datetime(clock::zone(call.shell.exported("TZ"))),
                    &format,
                )
                .ok()?
            }
            _ => return None,
        }))
    })
}

pub(super) async fn find(call: &mut Call<'_>) -> Outcome {
    let mut args = call.args;
    let mut search = Search { follow_links: eat(&mut args, &["-L"]), ..Search::default() };
    eat(&mut args, &["-P"]);
    let roots = args
        .split_off(
            ..args.iter().take_while(|arg| !arg.starts_with('-') && *arg != "!" && *arg != "(").count(),
        )
        .unwrap_or_default();
    let mut expression =
        if args.is_empty() { Expression::Constant(true) } else { search.either(call, &mut args)? };
    if let Some(extra) = args.first() {
        return Err(format!("unexpected `{extra}'").into());
    }
    if !search.has_action {
        expression = Expression::And(expression.into(), Expression::Print("%p\n".into()).into());
    }
    for root in roots.iter().map(String::as_str).chain(roots.is_empty().then_some(".")) {
        if !search.quit {
            search.visit(call, &expression, root, root, 0, None).await?;
        }
    }
    call.flush().await?;
    for (words, _) in search.batches.iter().filter(|(words, fixed)| words.len() > *fixed) {
        call.status |= i32::from(call.shell.run_program(words).await != 0);
    }
    Ok(())
}
