# Keeps the host's bash, while it has a skill's own grants, from loading code that is not the skill's.
# bash reads this before every script, through BASH_ENV.

__skillcell_admit() {
  local real allowed folder
  [[ -e $1 && $1 != /dev/* ]] || return 0
  real=$(/usr/bin/realpath -- "$1")/
  while IFS= read -rd '' folder && read -rd '' allowed; do
    [[ $real == "$folder"* ]] || continue
    [[ $allowed == true ]] && return 0
    echo "bash: $1: a program that has a skill's own grants can load only that skill's code" >&2
    return 1
  done </.skillcell/guards/folders
  return 0
}

[[ -v BASH_EXECUTION_STRING || ! -f $0 ]] || __skillcell_admit "$0" || exit 126

# A function in place of `source` would make the variables that a file declares local to it.
shopt -s expand_aliases
alias source='builtin source /.skillcell/guards/source.sh $# "$@"'
alias .=source
