//! The programs that scripts expect to find on `PATH`, following GNU's behaviour.

mod archives;
mod awk;
mod bc;
mod compare;
mod curl;
mod encodings;
mod expr;
mod files;
mod find;
mod flock;
mod grep;
mod iconv;
mod jq;
mod launchers;
mod lines;
mod listing;
mod paths;
mod sed;
mod sort;
mod streams;
mod system;
mod tables;
mod tr;

use crate::builtins;

/// These hand their signals on to the one program that they start.
pub(crate) const LAUNCHERS: [&str; 6] = ["env", "nice", "nohup", "setsid", "stdbuf", "timeout"];

/// Does what every run would otherwise repeat.
pub(crate) fn warm() {
    jq::warm();
}

crate::call::commands! {
    immediate {
        "true" | "sync" | "clear" => builtins::succeed,
        "false" => builtins::fail,
        "echo" => builtins::print::echo,
        "printf" => builtins::print::printf,
        "pwd" => builtins::pwd,
        "test" | "[" => builtins::test::test,
        "kill" => builtins::kill,
        "expr" => expr::expr,
        "chmod" => files::chmod,
        "cp" => files::cp,
        "install" => files::install,
        "ln" => files::ln,
        "mkdir" => files::mkdir,
        "mktemp" => files::mktemp,
        "mv" => files::mv,
        "rm" => files::rm,
        "rmdir" => files::rmdir,
        "touch" => files::touch,
        "truncate" => files::truncate,
        "printenv" => launchers::printenv,
        "which" => launchers::which,
        "du" => listing::du,
        "ls" => listing::ls,
        "stat" => listing::stat,
        "basename" => paths::basename,
        "dirname" => paths::dirname,
        "readlink" | "realpath" => paths::realpath,
        "date" => system::date,
        "arch" | "hostname" | "nproc" | "whoami" => system::fact,
        "id" => system::id,
        "tput" => system::tput,
        "uname" => system::uname,
        "uuidgen" => system::uuidgen,
    }
    waiting {
        "gzip" | "gunzip" | "zcat" => archives::gzip,
        "tar" => archives::tar,
        "unzip" => archives::unzip,
        "zip" => archives::zip,
        "awk" | "gawk" | "mawk" => awk::awk,
        "bc" => bc::bc,
        "cmp" => compare::cmp,
        "diff" => compare::diff,
        "curl" => curl::curl,
        "wget" => curl::wget,
        "base64" => encodings::base64,
        "md5sum" | "sha1sum" | "sha256sum" | "sha512sum" | "shasum" => encodings::checksum,
        "od" => encodings::od,
        "xxd" => encodings::xxd,
        "find" => find::find,
        "flock" => flock::flock,
        "grep" | "egrep" | "fgrep" => grep::grep,
        "iconv" => iconv::iconv,
        "jq" => jq::jq,
        "env" => launchers::env,
        "nice" | "nohup" | "setsid" | "stdbuf" => launchers::wrap,
        "sleep" => launchers::sleep,
        "timeout" => launchers::timeout,
        "xargs" => launchers::xargs,
        "column" => tables::column,
        "comm" => lines::comm,
        "cut" => lines::cut,
        "envsubst" => lines::envsubst,
        "expand" => tables::expand,
        "join" => tables::join,
        "numfmt" => tables::numfmt,
        "split" => streams::split,
        "hexdump" => encodings::hexdump,
        "fold" => lines::fold,
        "nl" => lines::nl,
        "paste" => tables::paste,
        "rev" => lines::rev,
        "shuf" => lines::shuf,
        "tac" => lines::tac,
        "uniq" => lines::uniq,
        "sed" => sed::sed,
        "sort" => sort::sort,
        "cat" => streams::cat,
        "dd" => streams::dd,
        "head" | "tail" => streams::head_or_tail,
        "seq" => streams::seq,
        "tee" => streams::tee,
        "wc" => streams::wc,
        "yes" => streams::yes,
        "tr" => tr::tr,
    }
}
