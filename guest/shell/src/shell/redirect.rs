//! Opening files, and redirections.

use std::fs::OpenOptions;
use std::io;
use std::rc::Rc;

use super::{Outcome, Shell};
use crate::conventions::descriptor_named;
use crate::syntax::{Descriptor, Redirect};
use crate::system::files::{self, About};
use crate::system::stream::{Kind, Stream};
use crate::text;

impl Shell {
    /// The device or open descriptor that a path under `/dev` stands for.
    pub(crate) fn stream_named(&self, path: &str) -> Option<Rc<Stream>> {
        match path.strip_prefix("/dev/") {
            Some("null") => Some(Stream::new(Kind::Null)),
            Some("zero") => Some(Stream::new(Kind::Zero)),
            Some("random" | "urandom") => Some(Stream::new(Kind::Random)),
            _ => self.descriptor(descriptor_named(path)?.try_into().ok()?).ok(),
        }
    }

    /// Opens a file as the redirection `<`, `>`, `>>` or `<>` would.
    pub(crate) fn open(&self, name: &str, operator: &str) -> io::Result<Rc<Stream>> {
        let path = self.path(name);
        if let Some(stream) = self.stream_named(&path) {
            return Ok(stream);
        }
        let mut options = OpenOptions::new();
        match operator {
            _ if path.is_empty() => {
                return Err(io::Error::new(io::ErrorKind::NotFound, "No such file or directory"));
            }
            "<" => options.read(true),
            ">>" => options.append(true).create(true),
            "<>" => options.read(true).write(true).create(true).truncate(false),
            _ => options.write(true).create(true).truncate(true),
        };
        let private = operator != "<" && self.umask != 0o022 && std::fs::metadata(&path).is_err();
        let file = options.open(&path)?;
        if private {
            files::set_mode(&path, 0o666 & !self.umask)?;
        }
        Ok(Stream::new(Kind::File { file, path, appends: operator == ">>" }))
    }

    /// Applies redirections to this shell's descriptors.
    pub(super) async fn redirect(&mut self, redirects: &[Redirect]) -> Outcome {
        for Redirect { descriptor, operator, target } in redirects {
            let word = target.get().map_or(&[][..], Vec::as_slice);
            let mut operator = *operator;
            let target = if operator.starts_with("<<") {
                self.expand_text(word).await?
            } else {
                let mut fields = Vec::new();
                self.expand_fields(word, &mut fields).await?;
                fields.pop().filter(|_| fields.is_empty()).ok_or("ambiguous redirect")?
            };
            let source = target.strip_suffix('-').unwrap_or(&target).parse::<i32>();
            if operator == ">&"
                && source.is_err()
                && target != "-"
                && matches!(descriptor, Descriptor::Usual | Descriptor::Number(1))
            {
                operator = "&>";
            }
            let stream = match operator {
                "<<" => Some(Stream::memory(text::encode(&target).into())),
                "<<<" => Some(Stream::memory(text::encode(&format!("{target}\n")).into())),
                "<&" | ">&" if target == "-" => None,
                "<&" | ">&" => {
                    let source = source.map_err(|_| format!("{target}: ambiguous redirect"))?;
                    let stream = self.descriptor(source).about(&target)?;
                    self.descriptors.retain(|number, _| *number != source || !target.ends_with('-'));
                    Some(stream)
                }
                ">" | "&>" if self.settings.noclobber && self.unary_test("-f", &target)? => {
                    return Err(format!("{target}: cannot overwrite existing file").into());
                }
                _ => Some(self.open(&target, operator.trim_start_matches('&')).about(&target)?),
            };
            let number = match descriptor {
                Descriptor::Usual => i32::from(!operator.starts_with('<')),
                Descriptor::Number(number) => *number,
                Descriptor::Variable(name) if stream.is_none() => {
                    self.get(name).and_then(|text| text.parse().ok()).ok_or("ambiguous redirect")?
                }
                Descriptor::Variable(name) => {
                    let free =
                        (10..).find(|number| !self.descriptors.contains_key(number)).unwrap_or_default();
                    self.set(name, free.to_string()).map(|()| free)?
                }
            };
            for number in [number].into_iter().chain(operator.starts_with('&').then_some(2)) {
                self.set_descriptor(number, stream.clone());
            }
        }
        Ok(())
    }

    fn set_descriptor(&mut self, number: i32, stream: Option<Rc<Stream>>) {
        match stream {
            Some(stream) => self.descriptors.insert(number, stream),
            None => self.descriptors.remove(&number),
        };
    }

    /// Runs `action` under redirections, then puts back just the descriptors that they changed.
    pub(super) async fn redirected(
        &mut self,
        redirects: &[Redirect],
        action: impl AsyncFnOnce(&mut Self) -> Outcome<i32>,
    ) -> Outcome<i32> {
        if redirects.is_empty() {
            return action(self).await;
        }
        let before = self.descriptors.clone();
        let applied = Box::pin(self.redirect(redirects)).await;
        let address = |descriptors: &super::Descriptors, number| descriptors.get(number).map(Rc::as_ptr);
        let changed = before
            .keys()
            .chain(self.descriptors.keys())
            .filter(|number| address(&before, number) != address(&self.descriptors, number));
        // A descriptor that `{name}>` has chosen stays open.
        let lasting = |number: &&i32| {
            **number >= 10
                && redirects.iter().any(|redirect| matches!(redirect.descriptor, Descriptor::Variable(_)))
        };
        let saved: Vec<_> = changed
            .filter(|number| !lasting(number))
            .map(|number| (*number, before.get(number).cloned()))
            .collect();
        drop(before);
        let outcome = match applied {
            Ok(()) => action(self).await,
            Err(stop) => self.recover(Err(stop), 1),
        };
        for (number, stream) in saved {
            self.set_descriptor(number, stream);
        }
        outcome
    }
}
