//! The catalog in as little room as a client allows. Names come before descriptions, since a model
//! can load any skill whose name it knows.

use crate::Result;
use crate::catalog::{Catalog, PromptFormat, Skill};

/// The shortest that a description is cut to.
const SUMMARY_BYTES: usize = 120;

pub(super) struct Roster {
    pub text: String,
    /// How many skills have no description in it, and how many of those no name either.
    pub undescribed: usize,
    pub unnamed: usize,
}

/// `budget` counts bytes as JSON, which is never less than what a client counts.
pub(super) fn roster(catalog: &Catalog, budget: usize) -> Result<Roster> {
    let mut skills: Vec<&Skill> = catalog.visible_skills().collect();
    let least: usize =
        skills.iter().map(|skill| skill.name().len() + skill.listing().len().min(SUMMARY_BYTES)).sum();
    if least <= budget {
        // The margin is for line breaks and quotes, which JSON doubles.
        let prompt = catalog.prompt_with(PromptFormat::List, Some(budget - budget / 25))?;
        if prompt.omitted.is_empty() && json_size(&prompt.text) <= budget {
            return Ok(Roster { text: prompt.text, undescribed: 0, unnamed: 0 });
        }
    }

    skills.sort_by_key(|skill| skill.root());
    let mut room = budget.saturating_sub(json_size(&notice(skills.len(), 0)) + 40);
    let mut fitting = |text: String| {
        room = room.saturating_sub(json_size(&text));
        (room > 0).then_some(text)
    };
    let name = |skill: &Skill| crate::text::summary(skill.name(), usize::MAX);
    let names: Vec<_> = skills.iter().map_while(|skill| fitting(name(skill))).collect();
    let line = |skill: &Skill| {
        format!("- {}: {}\n", name(skill), crate::text::summary(skill.listing(), SUMMARY_BYTES))
    };
    let lines: Vec<_> = skills.iter().map_while(|skill| fitting(line(skill))).collect();
    Ok(Roster {
        text: format!("{}{}.\n\n{}", notice(skills.len(), names.len()), names.join(", "), lines.concat()),
        undescribed: skills.len() - lines.len(),
        unnamed: skills.len() - names.len(),
    })
}

/// It comes first, so that a client which cuts the text keeps it.
fn notice(total: usize, named: usize) -> String {
    let lost = match total - named {
        0 => "Some descriptions are".into(),
        unnamed => format!("Their descriptions, and {unnamed} of their names, are"),
    };
    format!(
        "\n\nThere are {total} skills. {lost} left out here for lack of room, so call search_skills to find the one for a task.\n\nSkills: "
    )
}

/// With its quotes, which stand for what separates it from the next piece.
fn json_size(text: &str) -> usize {
    serde_json::Value::from(text).to_string().len()
}
