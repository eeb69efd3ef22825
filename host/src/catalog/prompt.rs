//! The catalog for a system prompt.

use super::component::wit;
use super::{Catalog, Skill};
use crate::Result;

/// How a [`Prompt`] is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum PromptFormat {
    /// An `<available_skills>` element.
    #[default]
    Xml,
    /// An instruction to call `load_skill`, and a line for each skill.
    List,
}

/// The catalog as a model reads it. A description in it is always one line of plain text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Prompt {
    /// Empty when there are no skills.
    pub text: String,
    /// The skills that were left out to meet the budget. The text tells the model to search for them.
    pub omitted: Vec<String>,
    /// How many descriptions were cut to meet the budget.
    pub shortened: usize,
}

impl Catalog {
    /// The catalog for a system prompt, as XML of at most 64 KiB. Empty when there are no skills.
    pub fn prompt(&self) -> String {
        let prompt = self
            .prompt_with(PromptFormat::Xml, None)
            .inspect_err(|error| tracing::error!(%error, "no prompt was made"));
        prompt.unwrap_or_default().text
    }

    /// The catalog in at most `budget` bytes, 64 KiB by default. Descriptions are cut before any
    /// skill is left out, and skills from the weakest root are left out first.
    ///
    /// # Errors
    ///
    /// If the catalog component fails.
    pub fn prompt_with(&self, format: PromptFormat, budget: Option<usize>) -> Result<Prompt> {
        self.prompt_with_tools(format, budget, |_| Vec::new())
    }

    /// Names each skill's `tools` beside it.
    pub(crate) fn prompt_with_tools(
        &self,
        format: PromptFormat,
        budget: Option<usize>,
        tools: impl Fn(&Skill) -> Vec<String>,
    ) -> Result<Prompt> {
        let mut skills: Vec<&Skill> = self.visible_skills().collect();
        skills.sort_by_key(|skill| skill.root());
        let entry = |skill: &&Skill| wit::Entry {
            name: skill.name().to_owned(),
            description: skill.listing().to_owned(),
            tools: tools(skill),
        };
        let entries: Vec<wit::Entry> = skills.iter().map(entry).collect();
        let format = match format {
            PromptFormat::Xml => wit::PromptFormat::Xml,
            PromptFormat::List => wit::PromptFormat::List,
        };
        let budget = budget.map(|budget| u32::try_from(budget).unwrap_or(u32::MAX));
        let prompt =
            self.0.guest.call(|steps, store| steps.call_render_prompt(store, &entries, format, budget))?;
        let listed = entries.len().saturating_sub(prompt.omitted as usize);
        let omitted = entries.into_iter().skip(listed).map(|entry| entry.name).collect();
        Ok(Prompt { text: prompt.text, omitted, shortened: prompt.shortened as usize })
    }
}
