//! `umask`.

use crate::call::Call;
use crate::shell::Outcome;
use crate::system::modes;

pub(super) fn umask(call: &mut Call) -> Outcome {
    let options = call.options("+S p")?;
    let allowed = !call.shell.umask & 0o777;
    match options.operands.first() {
        Some(mask) if mask.starts_with(|c: char| c.is_ascii_digit()) => {
            let number = u32::from_str_radix(mask, 8).ok().filter(|number| *number <= 0o7777);
            call.shell.umask = number.ok_or_else(|| format!("{mask}: octal number out of range"))? & 0o777;
        }
        Some(change) => call.shell.umask = !modes::changed(allowed, change, false, 0o777)? & 0o777,
        None => {
            let class = |(who, shift): (char, u32)| {
                let letters = "rwx".chars().zip([4, 2, 1]).filter(|(_, bit)| allowed >> shift & bit != 0);
                [who, '='].into_iter().chain(letters.map(|(letter, _)| letter)).collect::<String>()
            };
            let (command, mask) = match options.has("S") {
                true => ("umask -S ", [('u', 6), ('g', 3), ('o', 0)].map(class).join(",")),
                false => ("umask ", format!("{:04o}", call.shell.umask)),
            };
            call.println(&format!("{}{mask}", if options.has("p") { command } else { "" }));
        }
    }
    Ok(())
}
