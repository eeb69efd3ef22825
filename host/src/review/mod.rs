//! What an operator wants to know before trusting a skill: what it needs, and what its text shows.
//! Nothing is run. All of it comes from the skill's files, so it is untrusted text.
//!
//! ```no_run
//! # async fn demo() -> skillcell::Result<()> {
//! use skillcell::{Policy, Runtime, review};
//!
//! let skill = Runtime::new()?.load_skill("./skills/reports").await?;
//! let review = skill.review(&Policy::default()).await?;
//! for finding in &review.findings {
//!     println!("{}:{}: {}", finding.path, finding.line, finding.message);
//! }
//! println!("{}", review::draft_policy(&[review], ".".as_ref()));
//! # Ok(()) }
//! ```

mod commands;
mod draft;
mod findings;
mod hidden;
mod needs;
mod paths;
mod texts;
mod variables;

use std::path::PathBuf;

use serde::Serialize;

pub use draft::draft_policy;
pub use findings::{Finding, FindingRule};
pub use needs::{Need, NeedKind};

use crate::catalog::Skill;
use crate::run::{Check, Verdict};
use crate::tasks::blocking;
use crate::{Policy, Result};

/// What was found in one skill.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// The skill's name.
    pub name: String,
    /// Its folder or archive.
    #[serde(serialize_with = "crate::text::serialize_path")]
    pub path: PathBuf,
    /// Whether each of its scripts will run.
    pub scripts: Vec<ScriptCheck>,
    /// What its scripts and instructions reach for, each once.
    pub needs: Vec<Need>,
    /// Lines that a person should read, in order of file and line.
    pub findings: Vec<Finding>,
}

/// The [`Check`] of one script.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ScriptCheck {
    /// The skill's name.
    pub skill: String,
    /// The script's path in the skill.
    pub script: String,
    /// What it appears to need.
    #[serde(flatten)]
    pub check: Check,
}

impl Skill {
    /// Reads the skill's files, and says what it would lack under `policy`.
    ///
    /// # Errors
    ///
    /// If its folder or archive cannot be read, or an engine fails.
    pub async fn review(&self, policy: &Policy) -> Result<Review> {
        let skill = self.clone();
        let (names, texts) = blocking(move || {
            let scripts = skill.scripts()?;
            texts::read(&skill, &scripts).map(|texts| (scripts, texts))
        })
        .await?;
        let mut scripts = Vec::new();
        for script in names {
            let check = match self.script(&script) {
                Ok(found) => found.policy(policy.clone()).check().await?,
                Err(error) => {
                    Check { verdict: Verdict::Fails, problems: vec![error.to_string()], ..Check::default() }
                }
            };
            scripts.push(ScriptCheck { skill: self.name().into(), script, check });
        }
        let commands = commands::check(self, &texts).await?;
        let (skill, policy) = (self.clone(), policy.clone());
        Ok(blocking(move || Review {
            name: skill.name().into(),
            path: skill.path().into(),
            needs: needs::gather(&skill, &policy, &texts, &scripts, &commands),
            findings: findings::search(&skill, &texts),
            scripts,
        })
        .await)
    }
}

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"));
        &*PATTERN
    }};
}
use pattern;
