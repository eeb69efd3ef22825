//! The options of `set` and `shopt`.

/// The names of `set -o`, with their letters.
pub(crate) const SET_OPTIONS: [(&str, char); 20] = [
    ("allexport", 'a'),
    ("braceexpand", 'B'),
    ("emacs", ' '),
    ("errexit", 'e'),
    ("errtrace", 'E'),
    ("functrace", 'T'),
    ("hashall", 'h'),
    ("histexpand", 'H'),
    ("history", ' '),
    ("monitor", 'm'),
    ("noclobber", 'C'),
    ("noexec", 'n'),
    ("noglob", 'f'),
    ("notify", 'b'),
    ("nounset", 'u'),
    ("physical", 'P'),
    ("pipefail", ' '),
    ("posix", ' '),
    ("verbose", 'v'),
    ("xtrace", 'x'),
];
/// Accepted and remembered, though they change nothing in a script.
const INERT: [&str; 20] = [
    "emacs",
    "hashall",
    "histexpand",
    "history",
    "monitor",
    "notify",
    "cdspell",
    "checkhash",
    "checkwinsize",
    "cmdhist",
    "extglob",
    "histappend",
    "huponexit",
    "interactive_comments",
    "login_shell",
    "shift_verbose",
    "hostcomplete",
    "progcomp",
    "histreedit",
    "histverify",
];

macro_rules! settings {
    ($($name:ident)*) => {
        #[derive(Clone, Default)]
        pub(crate) struct Settings {
            $(pub(crate) $name: bool,)*
            /// The script came from `-c`.
            pub(crate) command_string: bool,
            inert: [bool; INERT.len()],
        }

        impl Settings {
            const NAMES: &[&str] = &[$(stringify!($name)),*];

            pub(crate) fn by_name(&mut self, name: &str) -> Option<&mut bool> {
                match name {
                    $(stringify!($name) => Some(&mut self.$name),)*
                    _ => INERT.iter().position(|inert| *inert == name).map(|at| &mut self.inert[at]),
                }
            }
        }
    };
}

settings! {
    allexport braceexpand errexit errtrace functrace noclobber noexec noglob nounset physical pipefail posix verbose xtrace
    dotglob expand_aliases failglob globstar inherit_errexit lastpipe nocaseglob nocasematch nullglob patsub_replacement xpg_echo
}

impl Settings {
    pub(crate) fn initial() -> Self {
        let mut settings = Self { braceexpand: true, patsub_replacement: true, ..Self::default() };
        settings.inert[1] = true;
        settings
    }

    /// The names that `set -o` takes or, without `of_set`, those that `shopt` does.
    pub(crate) fn names(of_set: bool) -> Vec<&'static str> {
        let is_of_set = |name: &&str| SET_OPTIONS.iter().any(|(other, _)| other == name);
        let mut names: Vec<_> =
            Self::NAMES.iter().copied().chain(INERT).filter(|name| is_of_set(name) == of_set).collect();
        names.sort_unstable();
        names
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.clone().by_name(name).is_some_and(|on| *on)
    }

    /// `$-`.
    pub(crate) fn letters(&self) -> String {
        let on = |letter: &char| SET_OPTIONS.iter().any(|(name, own)| own == letter && self.is_on(name));
        "abefhmnuvxBCEHPT".chars().filter(on).chain(self.command_string.then_some('c')).collect()
    }

    /// Applies one argument such as `-euo`, whose `o` takes its name from `rest`.
    pub(crate) fn apply(
        &mut self,
        flags: &str,
        rest: &mut dyn Iterator<Item = &String>,
    ) -> Result<(), String> {
        for letter in flags.chars().skip(1) {
            let name = match letter {
                'o' | 'O' => rest.next().map(String::as_str),
                _ => SET_OPTIONS.iter().find(|(_, own)| *own == letter).map(|(name, _)| *name),
            };
            let name = name.ok_or_else(|| format!("-{}: invalid option", letter.escape_debug()))?;
            *self.by_name(name).ok_or_else(|| format!("{}: invalid option name", name.escape_debug()))? =
                flags.starts_with('-');
        }
        Ok(())
    }
}
