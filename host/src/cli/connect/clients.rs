//! Where each client keeps its settings, and what it needs in them.

use super::{Entry, HOOK_ENDING};
use crate::text::shell_word;
use serde_json::{Map, json};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Client {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// Gemini CLI
    Gemini,
    /// Cursor, for the project in this folder
    Cursor,
    /// VS Code, for the project in this folder
    Vscode,
}

/// What the client is to start.
pub(super) struct Launch {
    pub program: String,
    pub roots: Vec<String>,
    pub workspace: Option<String>,
    /// For both the server and the hook.
    pub options: Vec<String>,
    /// The names that the server needs from the user's environment.
    pub variables: Vec<String>,
}

impl Client {
    pub(super) fn entries(self, launch: &Launch, home: &Path, project: &Path) -> Vec<(PathBuf, Entry)> {
        let Launch { program, roots, workspace, options, variables } = launch;
        let is_editor = matches!(self, Self::Cursor | Self::Vscode);
        let workspace = workspace.as_deref().unwrap_or(if is_editor { "${workspaceFolder}" } else { "." });
        let fixed = ["--workspace", workspace, "--spare-home"].map(String::from);
        let args = [&["serve".into()], &roots[..], &fixed, options].concat();

        let server = |section, more: serde_json::Value| {
            let mut fields = json!({"command": program, "args": args});
            more.as_object().into_iter().flatten().for_each(|(key, value)| fields[key] = value.clone());
            Entry::Server { section, fields }
        };
        // Only names are written, never values.
        let passing = |prefix: &str| {
            let passed = variables.iter().map(|name| (name.clone(), format!("${{{prefix}{name}}}").into()));
            if variables.is_empty() { json!({}) } else { json!({"env": Map::from_iter(passed)}) }
        };
        let hook = |name, event, matcher| {
            let words =
                [program.as_str(), "hook", name].into_iter().chain(options.iter().map(String::as_str));
            Entry::Hook {
                event,
                matcher,
                command: words.map(shell_word).collect::<Vec<_>>().join(" ") + HOOK_ENDING,
            }
        };
        let moved =
            |variable| std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        match self {
            Self::Claude => {
                let folder = moved("CLAUDE_CONFIG_DIR");
                vec![
                    (
                        folder.as_deref().unwrap_or(home).join(".claude.json"),
                        server("mcpServers", json!({"type": "stdio"})),
                    ),
                    (
                        folder.unwrap_or(home.join(".claude")).join("settings.json"),
                        hook("claude", "PreToolUse", "Bash"),
                    ),
                ]
            }
            Self::Codex => {
                let folder = moved("CODEX_HOME").unwrap_or(home.join(".codex"));
                // Deferred tools would keep the catalog from the model.
                let more = json!({"env_vars": variables, "omit_tools_from": ["deferred"]});
                vec![
                    (folder.join("config.toml"), server("mcp_servers", more)),
                    (folder.join("hooks.json"), hook("codex", "PreToolUse", "Bash")),
                ]
            }
            Self::Gemini => {
                let file = moved("GEMINI_CLI_HOME").as_deref().unwrap_or(home).join(".gemini/settings.json");
                vec![
                    (file.clone(), server("mcpServers", passing(""))),
                    (file, hook("gemini", "BeforeTool", "run_shell_command")),
                ]
            }
            Self::Cursor => vec![(project.join(".cursor/mcp.json"), server("mcpServers", passing("env:")))],
            Self::Vscode => {
                let mut more = passing("env:");
                more["type"] = "stdio".into();
                vec![(project.join(".vscode/mcp.json"), server("servers", more))]
            }
        }
    }

    /// What is left for the user to do.
    pub(super) fn next_step(self) -> &'static str {
        match self {
            Self::Claude | Self::Gemini => "start the client again, in a project's folder",
            Self::Codex => {
                "start Codex again, and trust the new hook in /hooks: until then Codex skips it silently"
            }
            Self::Cursor | Self::Vscode => {
                "turn the server on in the editor. Commands in its own terminal are not sandboxed"
            }
        }
    }
}
