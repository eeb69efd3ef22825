//! Skills' files as resources, and the Skills extension that indexes them.
//!
//! A client checks each SKILL.md against the specification, so one that only loads leniently is
//! served with repaired frontmatter, under the digest of those bytes.

use std::collections::BTreeMap;

use rmcp::ErrorData;
use rmcp::model::{
    self, DIRECTORY_MIME_TYPE, ListResourcesResult, ListSkillsResult, PaginatedRequestParams,
    ReadResourceResult, Resource, ResourceContents, ResourceTemplate, SKILL_MD, SkillResource,
    SkillResources,
};

use super::pages::page;
use crate::Error;
use crate::catalog::{Catalog, CatalogError, Skill};
use crate::text::printable;
use crate::tools::{Layout, text_or_base64, uri};

const RESOURCES_PER_PAGE: usize = 500;
/// Each file of each is read, for its digest.
const SKILLS_PER_PAGE: usize = 100;
/// What the extension requires a client to cope with. A larger skill gets no manifest.
const MAX_MANIFEST_FILES: usize = 512;
const MAX_MANIFEST_BYTES: u64 = 16 << 20;

pub(super) fn template() -> ResourceTemplate {
    ResourceTemplate::new("skill://{skill}/{+path}", "skill-file").with_description("A file of a skill.")
}

/// Names for the template's `skill`.
pub(super) fn complete(catalog: &Catalog, argument: &model::ArgumentInfo) -> model::CompletionInfo {
    let names = catalog
        .visible_skills()
        .map(Skill::name)
        .filter(|name| argument.name == "skill" && name.starts_with(&argument.value));
    let mut completion = model::CompletionInfo::default();
    completion.values = names.take(model::CompletionInfo::MAX_VALUES).map(String::from).collect();
    completion
}

/// Each skill's SKILL.md; in skillz's layout, its other files too, under skillz's URIs.
pub(super) fn list(
    catalog: &Catalog,
    layout: Layout,
    request: Option<PaginatedRequestParams>,
) -> Result<ListResourcesResult, ErrorData> {
    let (resources, next_cursor) = page(catalog, request, RESOURCES_PER_PAGE, |skill| {
        if skill.is_hidden() {
            return Vec::new();
        }
        let files = if layout == Layout::PerSkill { skill.files().unwrap_or_default() } else { Vec::new() };
        let others = files
            .iter()
            .filter(|path| !skill.is_skill_file(path))
            .map(|path| file_resource(uri::SKILLZ, skill, path, format!("{}/{path}", skill.name())));
        [skill_resource(skill)].into_iter().chain(others).collect()
    })?;
    let mut result = ListResourcesResult::with_all_items(resources);
    result.next_cursor = next_cursor;
    Ok(result)
}

pub(super) fn read(catalog: &Catalog, address: &str) -> Result<ReadResourceResult, ErrorData> {
    let prefix = if address.starts_with(uri::SKILLZ) { uri::SKILLZ } else { uri::SKILL };
    let (skill, path) = resolve(catalog, prefix, address)?;
    let bytes = if prefix == uri::SKILL && path == SKILL_MD {
        skill.normalized().map(|(bytes, _)| bytes)
    } else {
        skill.read(&path)
    };
    let contents = match text_or_base64(bytes.map_err(|error| about(address, protocol_error(error)))?) {
        (text, false) => ResourceContents::text(text, address)
            .with_mime_type(uri::mime_type(&path).unwrap_or("text/plain")),
        (blob, true) => ResourceContents::blob(blob, address)
            .with_mime_type(uri::mime_type(&path).unwrap_or("application/octet-stream")),
    };
    Ok(ReadResourceResult::new(vec![contents]))
}

pub(super) fn read_directory(catalog: &Catalog, address: &str) -> Result<ListResourcesResult, ErrorData> {
    let (skill, path) = resolve(catalog, uri::SKILL, address)?;
    let prefix = if path.is_empty() { path } else { path + "/" };
    let mut children = BTreeMap::new();
    for file in served_files(skill).map_err(protocol_error)? {
        let Some(rest) = file.strip_prefix(&prefix) else { continue };
        let child = match rest.split_once('/') {
            Some((folder, _)) => Resource::new(
                uri::of_skill_file(uri::SKILL, skill.name(), &format!("{prefix}{folder}")),
                folder,
            )
            .with_mime_type(DIRECTORY_MIME_TYPE),
            None if file == SKILL_MD => skill_resource(skill),
            None => file_resource(uri::SKILL, skill, &file, rest.to_owned()),
        };
        children.insert(child.uri.clone(), child);
    }
    if children.is_empty() {
        return Err(about(
            address,
            ErrorData::invalid_params(format!("{address} is not a folder of the skill"), None),
        ));
    }
    Ok(ListResourcesResult::with_all_items(children.into_values().collect()))
}

pub(super) fn list_skills(
    catalog: &Catalog,
    request: Option<PaginatedRequestParams>,
) -> Result<ListSkillsResult, ErrorData> {
    let listed = |skill: &Skill| {
        let entry = (!skill.is_hidden()).then(|| entry(skill))?;
        entry
            .inspect_err(|error| {
                tracing::warn!("`{}` is left out of skills/list: {}", skill.name(), error.message)
            })
            .ok()
    };
    let (skills, next_cursor) = page(catalog, request, SKILLS_PER_PAGE, listed)?;
    let mut result = ListSkillsResult::with_all_items(skills);
    result.next_cursor = next_cursor;
    Ok(result)
}

pub(super) fn get_skill(catalog: &Catalog, address: &str) -> Result<model::Skill, ErrorData> {
    let (skill, _) = resolve(catalog, uri::SKILL, address)?;
    if address != skill_uri(skill) {
        return Err(about(
            address,
            ErrorData::invalid_params(
                format!("that is not a skill's URI; this skill's is {}", skill_uri(skill)),
                None,
            ),
        ));
    }
    entry(skill)
}

fn entry(skill: &Skill) -> Result<model::Skill, ErrorData> {
    let internal = |error: &dyn std::error::Error| ErrorData::internal_error(error.to_string(), None);
    let (source, frontmatter) = skill.normalized().map_err(protocol_error)?;
    let frontmatter = serde_json::from_value(frontmatter.into()).map_err(|error| internal(&error))?;
    let resources = manifest(skill, &source).map_or(SkillResources::Dynamic, SkillResources::Files);
    let entry = model::Skill::new(skill_uri(skill), frontmatter, resources);
    entry.validate().map_err(|error| internal(&error))?;
    Ok(entry)
}

fn manifest(skill: &Skill, source: &[u8]) -> Option<Vec<SkillResource>> {
    let mut room = MAX_MANIFEST_BYTES;
    let describe = |path: &String| {
        let address = uri::of_skill_file(uri::SKILL, skill.name(), path);
        let resource = if path == SKILL_MD {
            SkillResource::from_bytes(address, source)
        } else {
            SkillResource::from_bytes(address, &skill.read(path).ok()?)
        };
        room = room.checked_sub(resource.size)?;
        Some(resource)
    };
    served_files(skill).ok().filter(|files| files.len() <= MAX_MANIFEST_FILES)?.iter().map(describe).collect()
}

/// Its files, with the SKILL.md under that name however it is spelled or linked on disk.
fn served_files(skill: &Skill) -> crate::Result<Vec<String>> {
    let others = skill.files()?.into_iter().filter(|path| !skill.is_skill_file(path));
    Ok([SKILL_MD.to_owned()].into_iter().chain(others).collect())
}

fn resolve<'a>(catalog: &'a Catalog, prefix: &str, address: &str) -> Result<(&'a Skill, String), ErrorData> {
    let unknown = || {
        ErrorData::invalid_params(
            format!("no resource has this URI; they have the form {prefix}SKILL/PATH"),
            None,
        )
    };
    let (name, path) = uri::split(prefix, address).ok_or_else(|| about(address, unknown()))?;
    Ok((catalog.get(&name).map_err(|error| about(address, protocol_error(error)))?, path))
}

fn skill_uri(skill: &Skill) -> String {
    uri::of_skill_file(uri::SKILL, skill.name(), SKILL_MD)
}

fn skill_resource(skill: &Skill) -> Resource {
    Resource::new(skill_uri(skill), skill.name())
        .with_description(printable(skill.description()))
        .with_mime_type("text/markdown")
}

fn file_resource(prefix: &str, skill: &Skill, path: &str, name: String) -> Resource {
    let mut resource = Resource::new(uri::of_skill_file(prefix, skill.name(), path), name);
    resource.mime_type = uri::mime_type(path).map(String::from);
    resource
}

fn about(address: &str, mut error: ErrorData) -> ErrorData {
    error.data = Some(serde_json::json!({ "uri": address }));
    error
}

/// Tells the client's mistakes from the server's.
pub(super) fn protocol_error(error: Error) -> ErrorData {
    match error {
        Error::Catalog(
            CatalogError::UnknownSkill { .. }
            | CatalogError::MissingFile { .. }
            | CatalogError::OutsideSkill(_),
        ) => ErrorData::invalid_params(error.to_string(), None),
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}
