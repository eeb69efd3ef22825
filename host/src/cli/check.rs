//! `skillcell check`.

use super::grants::GrantArgs;
use super::skills::{self, Filters};
use super::{notice, print, print_json};
use crate::catalog::{CatalogError, Skill};
use crate::review::{NeedKind, Review, ScriptCheck, draft_policy};
use crate::run::Verdict;
use crate::text::summary;
use crate::{Error, Result, Runtime};
use futures::{StreamExt, TryStreamExt};
use serde_json::json;
use std::collections::HashSet;
use std::path::PathBuf;

/// How many things of one kind a skill's line names.
const MAX_NAMED: usize = 4;

/// Say which scripts will run, what each skill needs, and which lines deserve a look; runs nothing
///
/// Give the options that you would run them with, to see what is still missing. The exit code is 0
/// whatever is found.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillcell check ./skills
  skillcell check ./skills --draft-policy > policy.toml
  skillcell check pdf docx --policy policy.toml --json")]
pub(super) struct Args {
    /// A skill's name, folder or archive, or a root of skills [default: the usual roots]
    #[arg(value_name = "SKILL|ROOT")]
    subjects: Vec<PathBuf>,
    /// Look for a skill's name under this root [default: the usual roots]
    #[arg(long = "skills", value_name = "ROOT")]
    roots: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print a policy file to start from
    #[arg(long, conflicts_with = "json")]
    draft_policy: bool,
    /// Give each script and need of the skills under a root too
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    grants: GrantArgs,
}

pub(super) async fn main(args: Args) -> Result<u8> {
    let runtime = Runtime::new()?;
    let (skills, has_a_root) = args.skills(&runtime)?;
    let policy = args.grants.policy()?;
    let at_once = std::thread::available_parallelism().map_or(1, usize::from);
    let reviews = futures::stream::iter(&skills).map(|skill| skill.review(&policy)).buffered(at_once);
    let reviews: Vec<Review> = reviews.try_collect().await?;
    if reviews.is_empty() {
        notice("no skills were found");
    }
    if args.draft_policy {
        let project = policy.settings_for("".as_ref()).workspace.unwrap_or(".".into());
        return print(draft_policy(&reviews, &project));
    }
    if args.json {
        let skill = |review: &Review| json!({"name": review.name, "path": review.path.to_string_lossy(), "needs": review.needs});
        return print_json(&json!({
            "skills": Vec::from_iter(reviews.iter().map(skill)),
            "scripts": Vec::from_iter(reviews.iter().flat_map(|review| &review.scripts)),
            "findings": Vec::from_iter(reviews.iter().flat_map(|review| &review.findings)),
        }));
    }
    let is_detailed = args.verbose || !has_a_root;
    let mut lines: Vec<String> = reviews.iter().map(overview).collect();
    for review in &reviews {
        let details = details(review, is_detailed);
        if !details.is_empty() {
            lines.extend([String::new(), review.name.clone()].into_iter().chain(details));
        }
    }
    if !is_detailed && !reviews.is_empty() {
        lines.extend([
            String::new(),
            "Name a skill to see its scripts, or add --draft-policy for a policy to start from.".into(),
        ]);
    }
    let line = |line: &String| format!("{}\n", crate::text::printable(&line.replace('\n', " ")));
    print(lines.iter().map(line).collect::<String>())
}

impl Args {
    /// Also says whether any came from a root.
    fn skills(&self, runtime: &Runtime) -> Result<(Vec<Skill>, bool)> {
        let under =
            |roots: &[PathBuf]| self.filters.load(runtime, roots).map(|catalog| catalog.skills().to_vec());
        if self.subjects.is_empty() {
            return Ok((under(&self.roots)?, true));
        }
        let (mut found, mut has_a_root) = (Vec::new(), false);
        for subject in &self.subjects {
            let is_a_root = |error: &Error| {
                matches!(error, Error::Catalog(CatalogError::NotOneSkill { count: 2.., .. }))
                    || (subject.is_dir() && !subject.join("SKILL.md").exists())
            };
            match skills::find(runtime, subject, &self.roots) {
                Err(error) if is_a_root(&error) => {
                    found.extend(under(std::slice::from_ref(subject))?);
                    has_a_root = true;
                }
                one => found.push(one?),
            }
        }
        let mut seen = HashSet::new();
        found.retain(|skill| seen.insert((skill.path().to_owned(), skill.name().to_owned())));
        Ok((found, has_a_root))
    }
}

/// Such as "pdf: 7 scripts run, 1 needs --native; programs: qpdf; 1 finding".
fn overview(review: &Review) -> String {
    let verdicts = [
        (Verdict::Runs, "runs", "run"),
        (Verdict::NeedsGrants, "may need grants", "may need grants"),
        (Verdict::NeedsNative, "needs --native", "need --native"),
        (Verdict::Fails, "will not start", "will not start"),
    ];
    let mut counts = Vec::new();
    for (verdict, one, several) in verdicts {
        let noun = |word| if counts.is_empty() { word } else { "" };
        let count = match review.scripts.iter().filter(|script| script.check.verdict == verdict).count() {
            0 => continue,
            1 => format!("1{} {one}", noun(" script")),
            count => format!("{count}{} {several}", noun(" scripts")),
        };
        counts.push(count);
    }
    let mut parts = vec![if counts.is_empty() { "no scripts".into() } else { counts.join(", ") }];
    for same_kind in
        review.needs.chunk_by(|a, b| a.kind == b.kind).filter(|needs| needs[0].kind != NeedKind::Setting)
    {
        let mut names = Vec::new();
        for need in same_kind.iter().filter(|need| !need.granted) {
            let name = if need.kind == NeedKind::Sibling {
                need.value.rsplit('/').next().unwrap_or_default()
            } else {
                &need.value
            };
            names.extend(Some(summary(name, 60)).filter(|name| !names.contains(name)));
        }
        let more = names.len().saturating_sub(MAX_NAMED);
        names.truncate(MAX_NAMED);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        parts.extend(
            (!names.is_empty()).then(|| format!("{}s: {}{more}", label(same_kind[0].kind), names.join(", "))),
        );
    }
    match review.findings.len() {
        0 => {}
        1 => parts.push("1 finding".into()),
        count => parts.push(format!("{count} findings")),
    }
    format!("{}: {}", review.name, parts.join("; "))
}

fn label(kind: NeedKind) -> &'static str {
    match kind {
        NeedKind::Host => "host",
        NeedKind::Program => "program",
        NeedKind::Token => "token",
        NeedKind::Variable => "variable",
        NeedKind::HomeFile => "home file",
        NeedKind::Sibling => "sibling",
        NeedKind::CompiledPackage => "compiled package",
        NeedKind::Setting => "setting",
    }
}

fn details(review: &Review, is_detailed: bool) -> Vec<String> {
    let mut lines = Vec::new();
    if is_detailed {
        lines.extend(review.scripts.iter().flat_map(describe));
        // Each script's own lines have the rest.
        let is_new = |kind| {
            !matches!(
                kind,
                NeedKind::Host | NeedKind::Program | NeedKind::CompiledPackage | NeedKind::Setting
            )
        };
        let needs =
            review.needs.iter().filter(|need| !need.granted && (need.for_commands || is_new(need.kind)));
        lines.extend(
            needs.map(|need| format!("  {}:{}: {} {}", need.path, need.line, label(need.kind), need.value)),
        );
    }
    lines.extend(
        review
            .findings
            .iter()
            .map(|found| format!("  {}:{}: {} [{}]", found.path, found.line, found.message, found.rule)),
    );
    lines
}

fn describe(ScriptCheck { script, check, .. }: &ScriptCheck) -> Vec<String> {
    let verdict = match check.verdict {
        Verdict::Runs => "runs",
        Verdict::NeedsGrants => "starts, and may need grants",
        Verdict::NeedsNative => "needs --native",
        Verdict::Fails => "will not start",
    };
    let engine = check.engine.map(|engine| format!(" ({engine})")).unwrap_or_default();
    let details = [
        ("packages", &check.packages, ", "),
        ("hosts", &check.hosts, ", "),
        ("programs", &check.programs, ", "),
        ("problems", &check.problems, "; "),
        ("options", &check.options, " "),
    ];
    let details = details.into_iter().filter(|(_, items, _)| !items.is_empty());
    let details = details.map(|(label, items, separator)| format!("    {label}: {}", items.join(separator)));
    [format!("  {}{engine}: {verdict}", script.escape_debug())].into_iter().chain(details).collect()
}
