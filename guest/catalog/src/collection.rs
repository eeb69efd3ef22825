//! A whole catalog from files in memory.

use alloc::{format, string::String, vec::Vec};
use core::cell::{Cell, OnceCell};

use crate::in_memory::{File, Found, GuestCollection, Listing, Options, Root};
use crate::order::sorted;
use crate::search::{self, Index};
use crate::steps::{
    BundledFile, Candidate, Diagnostic, Document, Entry, GuestIndex, Instructions, Prompt, PromptFormat,
    Selection, Skill,
};
use crate::text::quoted;
use crate::{fields, instructions, names, paths, precedence, prompt, tree};

pub(crate) struct Collection {
    /// Each with its files in order of path.
    roots: Vec<Root>,
    /// In order of name.
    members: Vec<Member>,
    diagnostics: Vec<Diagnostic>,
    /// Until the first search moves them into the index.
    word_vectors: Cell<String>,
    index: OnceCell<Index>,
}

struct Member {
    skill: Skill,
    root: usize,
    /// The index of its SKILL.md among the root's files.
    file: usize,
}

impl GuestCollection for Collection {
    fn new(mut roots: Vec<Root>, options: Options) -> Self {
        let (mut found, mut candidates, mut diagnostics) = (Vec::new(), Vec::new(), Vec::new());
        for (root_index, root) in roots.iter_mut().enumerate() {
            sort_files(&mut root.files);
            let paths: Vec<&str> = root.files.iter().map(|file| file.path.as_str()).collect();
            let skill_files = tree::find_skill_files(&paths);
            let depths =
                tree::depths(&skill_files.iter().map(|&index| paths[index as usize]).collect::<Vec<_>>());
            for (index, depth) in skill_files.into_iter().zip(depths) {
                let file = &root.files[index as usize];
                let path = join(&root.path, &file.path);
                let folder_name = path
                    .rsplit('/')
                    .nth(1)
                    .filter(|name| !name.is_empty() && !name.ends_with(tree::ARCHIVE_MARK));
                let parsed = fields::parse(&path, folder_name, &file.content, options.strict);
                diagnostics.extend(parsed.diagnostics);
                if let Some(skill) = parsed.skill {
                    candidates.push(Candidate {
                        name: skill.name.clone(),
                        path,
                        root: root_index as u32,
                        depth,
                    });
                    found.push(Some(Member { skill, root: root_index, file: index as usize }));
                }
            }
        }
        let selection = Selection { only: options.only, except: options.except, unique: options.strict };
        let resolution = precedence::resolve(&candidates, &selection);
        diagnostics.extend(resolution.diagnostics);
        let members = resolution.winners.iter().filter_map(|&winner| found[winner as usize].take()).collect();
        Self {
            roots,
            members,
            diagnostics,
            word_vectors: options.word_vectors.into(),
            index: OnceCell::new(),
        }
    }

    fn skills(&self) -> Vec<Listing> {
        let listing = |member: &Member| Listing {
            skill: member.skill.clone(),
            path: self.folder(member),
            scripts: tree::find_scripts(self.bundled(member)),
        };
        self.members.iter().map(listing).collect()
    }

    fn diagnostics(&self) -> Vec<Diagnostic> {
        let place = |index: usize| {
            let diagnostic: &Diagnostic = &self.diagnostics[index];
            (&diagnostic.path, diagnostic.position.as_ref().map(|position| position.line))
        };
        let order = sorted(self.diagnostics.len(), &|a, b| place(a).cmp(&place(b)));
        order.into_iter().map(|index| self.diagnostics[index].clone()).collect()
    }

    fn render_prompt(&self, format: PromptFormat, budget: Option<u32>) -> Prompt {
        let entry = |skill: &Skill| Entry {
            name: skill.name.clone(),
            description: skill.listing.as_ref().unwrap_or(&skill.description).clone(),
            tools: Vec::new(),
        };
        // The strongest root first, since the budget leaves out skills from the end.
        let order = sorted(self.members.len(), &|a, b| self.members[a].root.cmp(&self.members[b].root));
        let skills = order.into_iter().map(|index| &self.members[index].skill).filter(|skill| !skill.hidden);
        prompt::render(&skills.map(entry).collect::<Vec<_>>(), format, budget)
    }

    fn search(&self, query: String, limit: u32) -> Vec<Found> {
        let visible: Vec<&Member> = self.visible().collect();
        let document = |member: &&Member| Document {
            name: member.skill.name.clone(),
            description: member.skill.description.clone(),
            keywords: search::keywords(self.source(member)).unwrap_or_default(),
        };
        let index = self.index.get_or_init(|| {
            GuestIndex::new(visible.iter().map(document).collect(), self.word_vectors.take())
        });
        let hits = index
            .search(query, limit)
            .into_iter()
            .map(|hit| (&visible[hit.document as usize].skill, hit.score));
        hits.map(|(skill, score)| Found {
            name: skill.name.clone(),
            description: skill.description.clone(),
            score,
        })
        .collect()
    }

    fn load(&self, name: String) -> Result<Instructions, String> {
        let member = self.member(&name)?;
        instructions::render(self.source(member), &self.folder(member), &self.bundled(member))
    }

    fn read(&self, name: String, path: String) -> Result<Vec<u8>, String> {
        let member = self.member(&name)?;
        let folder = self.folder(member);
        // A relative folder cannot be told from a subfolder, so the path as given is tried first.
        let relative = paths::locate(&folder, &path)?;
        let in_folder = relative.strip_prefix(folder.as_str()).and_then(|rest| rest.strip_prefix('/'));
        let find = |wanted: &str| self.files(member).find(|(path, _)| *path == wanted);
        match find(&relative).or_else(|| find(in_folder?)) {
            Some((_, content)) => Ok(content.into()),
            None => Err(missing(
                "the skill has no file",
                &relative,
                &mut self.files(member).map(|(path, _)| path),
            )),
        }
    }
}

impl Collection {
    fn visible(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.skill.hidden)
    }

    fn source(&self, member: &Member) -> &[u8] {
        &self.roots[member.root].files[member.file].content
    }

    fn member(&self, name: &str) -> Result<&Member, String> {
        match self.members.binary_search_by(|member| member.skill.name.as_str().cmp(name)) {
            Ok(index) => Ok(&self.members[index]),
            Err(_) => Err(missing(
                "no skill is called",
                name,
                &mut self.visible().map(|member| member.skill.name.as_str()),
            )),
        }
    }

    fn folder(&self, member: &Member) -> String {
        let root = &self.roots[member.root];
        let path = join(&root.path, &root.files[member.file].path);
        path.rsplit_once('/').map_or(".", |(folder, _)| folder).into()
    }

    /// The skill's files, by their paths within it.
    fn files(&self, member: &Member) -> impl Iterator<Item = (&str, &[u8])> {
        let files = &self.roots[member.root].files;
        let folder = tree::split(&files[member.file].path).0;
        let from_folder = files[files.partition_point(|file| file.path.as_str() < folder)..].iter();
        from_folder.map_while(move |file| Some((file.path.strip_prefix(folder)?, file.content.as_slice())))
    }

    fn bundled(&self, member: &Member) -> Vec<BundledFile> {
        let kept = self.files(member).filter(|(path, _)| !tree::is_ignored(path));
        kept.map(|(path, content)| BundledFile { path: path.into(), shebang: content.starts_with(b"#!") })
            .collect()
    }
}

fn sort_files(files: &mut Vec<File>) {
    for file in files.iter_mut() {
        file.path = file
            .path
            .split(['/', '\\'])
            .filter(|part| !matches!(*part, "" | "."))
            .collect::<Vec<_>>()
            .join("/");
    }
    let order = sorted(files.len(), &|a, b| files[a].path.cmp(&files[b].path));
    let mut unsorted: Vec<Option<File>> = files.drain(..).map(Some).collect();
    files.extend(order.into_iter().filter_map(|index| unsorted[index].take()));
}

fn join(root: &str, path: &str) -> String {
    if root.is_empty() { path.into() } else { [root.trim_end_matches('/'), "/", path].concat() }
}

fn missing(what: &str, wanted: &str, choices: &mut dyn Iterator<Item = &str>) -> String {
    match names::nearest(wanted, choices) {
        Some(choice) => format!("{what} {}; did you mean {}?", quoted(wanted), quoted(choice)),
        None => format!("{what} {}", quoted(wanted)),
    }
}
