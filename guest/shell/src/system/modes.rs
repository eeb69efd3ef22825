//! Permissions as `chmod` and `umask` spell them.

/// Applies an octal or symbolic mode, such as `u+x,go-w`. A clause that names nobody changes the bits of `usual`.
pub(crate) fn changed(mut mode: u32, change: &str, is_folder: bool, usual: u32) -> Result<u32, String> {
    if let Ok(mode) = u32::from_str_radix(change, 8) {
        return Ok(mode);
    }
    let invalid = || format!("invalid mode: '{change}'");
    for clause in change.split(',') {
        let (who, actions) = clause.split_at(clause.find(['+', '-', '=']).ok_or_else(invalid)?);
        let class = |letter| "ugoa".find(letter).map(|at| [0o700, 0o070, 0o007, 0o777][at]);
        let named =
            who.chars().try_fold(0, |mask, letter| Some(mask | class(letter)?)).ok_or_else(invalid)?;
        let (mask, before, mut adding) = (if named == 0 { usual } else { named }, mode, true);
        for letter in actions.chars() {
            let bits = match letter {
                '+' | '-' | '=' => {
                    adding = letter != '-';
                    mode &= if letter != '=' {
                        !0
                    } else if named == 0 {
                        0
                    } else {
                        !named
                    };
                    0
                }
                'r' => 0o444,
                'w' => 0o222,
                'x' => 0o111,
                'X' => 0o111 * u32::from(is_folder || before & 0o111 != 0),
                _ => 0o111 * (before >> (3 * "ogu".find(letter).ok_or_else(invalid)?) & 0o7),
            };
            mode = if adding { mode | bits & mask } else { mode & !(bits & mask) };
        }
    }
    Ok(mode)
}

/// As `ls -l` shows them.
pub(crate) fn letters(mode: u32) -> String {
    "rwxrwxrwx"
        .chars()
        .enumerate()
        .map(|(at, letter)| if mode & (0o400 >> at) == 0 { '-' } else { letter })
        .collect()
}
