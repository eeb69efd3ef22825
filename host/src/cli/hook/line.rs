//! What a bash command line would start, as far as can be told without running it.

use std::collections::{BTreeMap, BTreeSet};
use tree_sitter::{Node, Parser};

/// Stands in a word for a part that is known only when the line runs.
pub(super) const UNKNOWN: char = '\0';

/// One program with its arguments, unquoted and expanded.
pub(super) struct Call {
    pub words: Vec<String>,
    pub cwd: String,
    /// Where the line has told interpreters to look for modules.
    pub module_paths: String,
}

#[derive(Default)]
pub(super) struct Line {
    pub calls: Vec<Call>,
    /// Every word, value and here-document, each with the folder that it is relative to.
    pub texts: Vec<(String, String)>,
    /// The variables that it reads from our environment.
    pub inherited: BTreeSet<String>,
    pub has_syntax_error: bool,
}

struct Reader<'a> {
    source: &'a str,
    cwd: String,
    variables: BTreeMap<&'a str, String>,
    line: Line,
}

impl Line {
    pub(super) fn parse(source: &str, cwd: &str) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar suits the library");
        let tree = parser.parse(source, None).expect("nothing cancels the parse");
        let line = Line { has_syntax_error: tree.root_node().has_error(), ..Line::default() };
        let mut reader = Reader { source, cwd: cwd.into(), variables: BTreeMap::new(), line };

        // A `cd` lasts only to the end of its subshell.
        let mut subshells: Vec<(usize, String)> = Vec::new();
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            while let Some((_, cwd)) = subshells.pop_if(|(end, _)| *end <= node.start_byte()) {
                reader.cwd = cwd;
            }
            if matches!(node.kind(), "subshell" | "command_substitution") {
                subshells.push((node.end_byte(), reader.cwd.clone()));
            }
            reader.visit(node);
            pending.extend(children(node).into_iter().rev());
        }
        reader.line
    }
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    fn visit(&mut self, node: Node) {
        match node.kind() {
            "command" => self.call(node),
            "variable_assignment" => self.assign(node),
            "for_statement" => {
                self.words(node, "value");
                let name = node.child_by_field_name("variable").map(|name| self.text(name));
                self.variables.extend(name.map(|name| (name, UNKNOWN.into())));
            }
            "file_redirect" => drop(self.words(node, "destination")),
            "heredoc_body" => self.line.texts.push((self.text(node).into(), self.cwd.clone())),
            "simple_expansion" | "expansion" => drop(self.expand(node, 0)),
            _ => {}
        }
    }

    fn assign(&mut self, node: Node) {
        let value = self.words(node, "value").concat();
        let name = node.child_by_field_name("name").map(|name| self.text(name));
        self.variables.extend(name.map(|name| (name, value)));
    }

    fn call(&mut self, node: Node) {
        let words = [self.words(node, "name"), self.words(node, "argument")].concat();
        children(node)
            .into_iter()
            .filter(|child| child.kind() == "variable_assignment")
            .for_each(|child| self.assign(child));
        if words.first().is_some_and(|program| program == "cd" || program == "pushd") {
            let home = self.variable("HOME").unwrap_or_default();
            let folder = words[1..].iter().find(|word| !word.starts_with('-')).unwrap_or(&home);
            self.cwd = std::path::Path::new(&self.cwd).join(folder).to_string_lossy().into();
        }
        let module_paths = ["PYTHONPATH", "NODE_PATH"].iter().filter_map(|name| self.variables.get(name));
        let module_paths = module_paths.map(String::as_str).collect::<Vec<_>>().join(":");
        self.line.calls.push(Call { words, cwd: self.cwd.clone(), module_paths });
    }

    fn words(&mut self, node: Node, field: &str) -> Vec<String> {
        let nodes: Vec<_> =
            node.children_by_field_name(field, &mut node.walk()).filter(Node::is_named).collect();
        let words: Vec<_> = nodes.into_iter().map(|node| self.word(node)).collect();
        self.line.texts.extend(words.iter().map(|word| (word.clone(), self.cwd.clone())));
        words
    }

    fn word(&mut self, node: Node) -> String {
        let word = self.expand(node, 0);
        match word.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => self.variable("HOME").unwrap_or_default() + rest,
            None => word,
        }
    }

    fn expand(&mut self, node: Node, depth: usize) -> String {
        /// Beyond these a word is left unknown, so that no line is slow to read.
        const MAX_DEPTH: usize = 16;
        const MAX_BYTES: usize = 1 << 17;

        let text = self.text(node);
        let unquoted = |text: &str| shlex::split(text).map_or(text.into(), |parts| parts.concat());
        let word = match node.kind() {
            _ if depth > MAX_DEPTH => UNKNOWN.into(),
            "word" | "number" | "raw_string" => unquoted(text),
            "command_name" | "concatenation" => {
                children(node).into_iter().map(|part| self.expand(part, depth + 1)).collect()
            }
            "string" => {
                let (mut word, mut from) = (String::new(), node.start_byte() + 1);
                for part in children(node).into_iter().filter(|part| part.kind() != "string_content") {
                    // The grammar counts spaces before an expansion as part of it.
                    let start = part.end_byte() - self.text(part).trim_start().len();
                    word += &unquoted(&format!("\"{}\"", &self.source[from..start]));
                    word += &self.expand(part, depth + 1);
                    from = part.end_byte();
                }
                word + &unquoted(&format!("\"{}", &self.source[from..node.end_byte()]))
            }
            "simple_expansion" | "expansion" => self.parameter(node, depth).unwrap_or(UNKNOWN.into()),
            "command_substitution" if text.trim() == "$(pwd)" => self.cwd.clone(),
            _ => UNKNOWN.into(),
        };
        if word.len() > MAX_BYTES { UNKNOWN.into() } else { word }
    }

    /// `$NAME`, `${NAME}` or `${NAME:-default}`.
    fn parameter(&mut self, node: Node, depth: usize) -> Option<String> {
        let parts = children(node);
        let (name, default) = parts.split_first()?;
        let value = self.variable(self.text(*name));
        match node.child_by_field_name("operator").map(|operator| self.text(operator)) {
            None => value,
            Some(":-" | "-" | ":=") => {
                value.or_else(|| Some(default.iter().map(|part| self.expand(*part, depth + 1)).collect()))
            }
            Some(_) => None,
        }
    }

    fn variable(&mut self, name: &str) -> Option<String> {
        if name == "PWD" {
            return Some(self.cwd.clone());
        }
        self.variables.get(name).cloned().or_else(|| {
            let value = std::env::var(name).ok()?;
            self.line.inherited.insert(name.into());
            Some(value)
        })
    }
}
