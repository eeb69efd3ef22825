//! Packages for the Python programs that a command line starts.

use super::index::{Index, assert_prints};
use crate::support::Folder;

#[test]
fn python_gets_its_packages_however_a_command_starts_it() {
    let index = Index::new();
    let pin = index.wheel("kelp", "", &[("kelp.py", "DEPTH = 30")]);
    let main = format!("# /// script\n# dependencies = ['{pin}']\n# ///\nimport kelp\nprint(kelp.DEPTH)");
    let skills = Folder::new();
    let wrapper = "name=main\nexec python3 \"$(dirname \"$0\")/$name.py\"";
    let skill = skills.skill("sample", &[("scripts/main.py", &main), ("scripts/go.sh", wrapper)]);
    for line in [
        "python scripts/main.py",
        "bash scripts/go.sh",
        "python3 -c 'import kelp; print(kelp.DEPTH)'",
        "python3 <<'END'\nimport kelp\nprint(kelp.DEPTH)\nEND",
        "echo 'import kelp; print(kelp.DEPTH)' > mine.py && python mine.py",
        "node -e \"require('child_process').execSync('python3 scripts/main.py', {stdio: 'inherit'})\"",
    ] {
        if line.starts_with("node") && !cfg!(feature = "js") {
            continue;
        }
        let mut command = index.command();
        command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", index.folder.path("wheels"));
        assert_prints(command.args(["exec", "--skill"]).arg(&skill).arg(line).output().unwrap(), "30\n");
    }
}
