//! The tests of `[[ ... ]]` and `test`.

use std::fs;

use super::expand::join;
use super::{Outcome, Shell};
use crate::host::descriptors::Kind;
use crate::regex::{self, Regex, Syntax};
use crate::syntax::Condition;
use crate::system::files;
use crate::system::tasks::Boxed;
use crate::text::Locale;

impl Shell {
    pub(super) fn check<'a>(&'a mut self, condition: &'a Condition) -> Boxed<'a, Outcome<bool>> {
        Box::pin(async move {
            let (left, operator, right) = match condition {
                Condition::Not(inner) => return Ok(!self.check(inner).await?),
                Condition::And(left, right) => return Ok(self.check(left).await? && self.check(right).await?),
                Condition::Or(left, right) => return Ok(self.check(left).await? || self.check(right).await?),
                Condition::Unary(operator, word) => {
                    let mut operand = self.expand_text(word).await?;
                    if operator == "-v" && crate::syntax::literal(word).is_some() {
                        operand = self.expand_subscript(&operand).await?;
                    }
                    return self.unary_test(operator, &operand);
                }
                Condition::Binary(left, operator, right) => {
                    (self.expand_text(left).await?, operator.as_str(), right)
                }
            };
            let ignore_case = self.settings.nocasematch;
            match operator {
                "=" | "==" | "!=" => {
                    Ok(self.expand_pattern(right, ignore_case).await?.matches(&left) != (operator == "!="))
                }
                "=~" => {
                    let pattern = join(self.pieces(right, false).await?, |text| regex::escape(&text));
                    let locale = self.locale();
                    let (mut regex, left) =
                        (Regex::in_locale(&pattern, Syntax::Extended, locale)?, locale.recode(&left));
                    if ignore_case {
                        regex = regex.ignoring_case()?;
                    }
                    let groups = regex.groups(&left, 0)?;
                    let texts = groups
                        .iter()
                        .flatten()
                        .map(|group| Locale::Utf8.recode(&left[group.clone().unwrap_or_default()]).into());
                    self.set_list("BASH_REMATCH", texts.collect())?;
                    Ok(groups.is_some())
                }
                _ => {
                    let right = self.expand_text(right).await?;
                    self.binary_test(&left, operator, &right, Self::evaluate)
                }
            }
        })
    }

    pub(crate) fn unary_test(&mut self, operator: &str, operand: &str) -> Outcome<bool> {
        let path = self.path(operand);
        let metadata = || fs::metadata(&path).ok();
        let stream = || self.stream_named(&path).map(|stream| stream.describe());
        let device = || stream().is_some();
        let is = |kind| stream().map(|stream| stream.kind == kind);
        Ok(match operator {
            "-n" => !operand.is_empty(),
            "-z" => operand.is_empty(),
            "-o" => self.settings.is_on(operand),
            "-v" => match (operand.parse::<usize>(), operand.strip_suffix("[@]")) {
                (Ok(position), _) => position <= self.arguments.len(),
                (_, Some(name)) => self.variable(name).is_some_and(|variable| variable.value.count() > 0),
                _ => self.element(operand, None).is_ok_and(|value| value.is_some()),
            },
            "-R" => self.declared(operand).is_some_and(|variable| variable.has('n')),
            "-e" | "-a" | "-r" | "-O" | "-G" => device() || metadata().is_some(),
            "-f" => is(Kind::File).unwrap_or_else(|| metadata().is_some_and(|metadata| metadata.is_file())),
            "-d" => files::is_folder(&path),
            "-s" if let Some(stream) = stream() => stream.size > 0,
            "-s" => metadata().is_some_and(|metadata| metadata.len() > 0 || metadata.is_dir()),
            "-h" | "-L" => fs::symlink_metadata(&path).is_ok_and(|metadata| metadata.is_symlink()),
            "-w" => device() || files::mode(&path) & 0o200 != 0,
            "-x" => files::mode(&path) & 0o100 != 0 || metadata().is_none() && self.is_program_path(operand),
            "-p" => is(Kind::Pipe) == Some(true),
            "-c" => is(Kind::Device) == Some(true),
            _ => false,
        })
    }

    /// `number` reads the operands of `-eq` and its kin.
    pub(crate) fn binary_test(
        &mut self,
        left: &str,
        operator: &str,
        right: &str,
        number: fn(&mut Self, &str) -> Outcome<i64>,
    ) -> Outcome<bool> {
        let modified =
            |name: &str| fs::metadata(self.path(name)).ok().map(|metadata| files::modified(&metadata));
        let real = |name: &str| files::resolve_links(&self.path(name));
        Ok(match operator {
            "=" | "==" => left == right,
            "!=" => left != right,
            "<" => left < right,
            ">" => left > right,
            "-nt" => modified(left) > modified(right),
            "-ot" => modified(left) < modified(right),
            "-ef" => modified(left).is_some() && real(left) == real(right),
            _ => {
                let order = number(self, left)?.cmp(&number(self, right)?);
                match operator {
                    "-eq" => order.is_eq(),
                    "-ne" => order.is_ne(),
                    "-lt" => order.is_lt(),
                    "-le" => order.is_le(),
                    "-gt" => order.is_gt(),
                    _ => order.is_ge(),
                }
            }
        })
    }
}
