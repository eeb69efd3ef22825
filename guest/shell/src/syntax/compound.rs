//! Parses compound commands: groups, conditionals, loops, functions and `[[ ... ]]`.

use std::rc::Rc;

use super::commands::{KEYWORDS, Parsed, Parser};
use super::words::Mode;
use super::{Arm, Condition, Function, Kind, List};

/// The letters of `test`'s one-operand forms.
pub(crate) const UNARY_TESTS: &str = "abcdefghknoprstuvwxzGLNORS";
const BINARY_TESTS: [&str; 13] =
    ["==", "=", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];

impl Parser<'_> {
    fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.keyword(keyword) { Ok(()) } else { self.unexpected() }
    }

    fn body(&mut self) -> Parsed<List> {
        let list = self.list()?;
        if list.is_empty() { self.unexpected() } else { Ok(list) }
    }

    fn body_until(&mut self, keyword: &str) -> Parsed<List> {
        let list = self.body()?;
        self.expect_keyword(keyword).map(|()| list)
    }

    pub(super) fn compound(&mut self) -> Parsed<Option<Kind>> {
        if let Some(expression) = self.double_parentheses() {
            return Ok(Some(Kind::Arithmetic(expression)));
        }
        if self.eat("(") {
            let list = self.body()?;
            return self.expect(")").map(|()| Some(Kind::Subshell(list)));
        }
        let token = self.token();
        let after = self.rest()[token.len()..].trim_start_matches([' ', '\t']);
        let parentheses =
            after.strip_prefix('(').is_some_and(|rest| rest.trim_start_matches(' ').starts_with(')'));
        if parentheses && !token.is_empty() && !token.contains(['=', '$', '"', '\'']) {
            return self.function().map(Some);
        }
        if !KEYWORDS.contains(&token) || matches!(token, "time" | "!") {
            return Ok(None);
        }
        self.at += token.len();
        Ok(Some(match token {
            "{" => Kind::Group(self.body_until("}")?),
            "if" => self.branches()?,
            "while" | "until" => {
                Kind::While { until: token == "until", condition: self.body()?, body: self.loop_body()? }
            }
            "for" | "select" => self.for_loop(token == "select")?,
            "case" => self.case()?,
            "function" => self.function()?,
            "[[" => {
                let condition = self.disjunction()?;
                self.expect_keyword("]]").map(|()| Kind::Test(condition))?
            }
            "coproc" => return Err("coproc is not supported in this sandbox".into()),
            _ => {
                self.at -= token.len();
                return self.unexpected();
            }
        }))
    }

    fn name(&mut self) -> Parsed<String> {
        self.skip_blanks();
        let name = self.token();
        self.at += name.len();
        if name.is_empty() { self.unexpected() } else { Ok(name.into()) }
    }

    fn function(&mut self) -> Parsed<Kind> {
        let name = self.name()?;
        self.skip_blanks();
        let before = self.at;
        if !(self.eat("(") && {
            self.skip_blanks();
            self.eat(")")
        }) {
            self.at = before;
        }
        self.skip_lines()?;
        let start = self.at;
        if !KEYWORDS.contains(&self.token()) && self.peek() != Some('(') {
            return self.unexpected();
        }
        let body = self.nested(Self::command)?;
        Ok(Kind::Function(Rc::new(Function { name, body, text: self.source[start..self.at].into() })))
    }

    fn branches(&mut self) -> Parsed<Kind> {
        let mut branches = vec![(self.body_until("then")?, self.body()?)];
        while self.keyword("elif") {
            branches.push((self.body_until("then")?, self.body()?));
        }
        let otherwise = if self.keyword("else") { self.body()? } else { Vec::new() };
        self.expect_keyword("fi").map(|()| Kind::If { branches, otherwise })
    }

    fn loop_body(&mut self) -> Parsed<List> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.keyword("{") {
            return self.body_until("}");
        }
        self.expect_keyword("do")?;
        self.body_until("done")
    }

    fn for_loop(&mut self, select: bool) -> Parsed<Kind> {
        self.skip_blanks();
        if self.eat("((") {
            let mut clause = |end: &'static str| {
                let word = self.parts(Mode::Arithmetic(&end[..1]))?;
                self.expect(end).map(|()| word)
            };
            let (start, condition, step) = (clause(";")?, clause(";")?, clause("))")?);
            return Ok(Kind::Count { start, condition, step, body: self.loop_body()? });
        }
        let name = self.name()?;
        self.skip_lines()?;
        let mut words = self.keyword("in").then(Vec::new);
        while let Some(words) = &mut words
            && let Some(word) = self.optional_word()?
        {
            words.push(word);
        }
        Ok(Kind::For { select, name, words, body: self.loop_body()? })
    }

    fn case(&mut self) -> Parsed<Kind> {
        let subject = self.word()?;
        self.skip_lines()?;
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            if self.keyword("esac") {
                return Ok(Kind::Case { subject, arms });
            }
            self.eat("(");
            let mut patterns = vec![self.word()?];
            while {
                self.skip_blanks();
                self.eat("|")
            } {
                patterns.push(self.word()?);
            }
            self.expect(")")?;
            let body = self.list()?;
            let ending = [";;&", ";;", ";&"].into_iter().find(|ending| self.eat(ending)).unwrap_or(";;");
            arms.push(Arm { patterns, body, ending });
        }
    }

    fn disjunction(&mut self) -> Parsed<Condition> {
        let mut left = self.conjunction()?;
        while self.eat("||") {
            left = Condition::Or(left.into(), self.conjunction()?.into());
        }
        Ok(left)
    }

    fn conjunction(&mut self) -> Parsed<Condition> {
        let mut left = self.condition()?;
        while {
            self.skip_lines()?;
            self.eat("&&")
        } {
            left = Condition::And(left.into(), self.condition()?.into());
        }
        Ok(left)
    }

    fn condition(&mut self) -> Parsed<Condition> {
        self.skip_lines()?;
        if self.keyword("!") {
            return Ok(Condition::Not(self.nested(Self::condition)?.into()));
        }
        if self.eat("(") {
            let inner = self.nested(Self::disjunction)?;
            return self.expect(")").map(|()| inner);
        }
        let token = self.token();
        if token == "]]" {
            return self.unexpected();
        }
        let left = self.word()?;
        if token.strip_prefix('-').is_some_and(|letter| letter.len() == 1 && UNARY_TESTS.contains(letter)) {
            return Ok(Condition::Unary(token.into(), self.word()?));
        }
        self.skip_blanks();
        let operator = match self.token() {
            "" if self.rest().starts_with(['<', '>']) => &self.rest()[..1],
            token if BINARY_TESTS.contains(&token) => token,
            _ => return Ok(Condition::Unary("-n".into(), left)),
        };
        self.at += operator.len();
        self.skip_blanks();
        let right = if operator == "=~" { self.parts(Mode::Regex)? } else { self.word()? };
        Ok(Condition::Binary(left, operator.into(), right))
    }
}
