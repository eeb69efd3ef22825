//! The `skillcell` command.

fn main() -> std::process::ExitCode {
    skillcell::cli::main(std::env::args_os()).into()
}
