# Stands in for `source`. It is given the number of its caller's arguments, those, and then its own.

__skillcell_words=("${@:$1+2}")
set -- "${@:2:$1}"
if [[ ${__skillcell_words[0]} == -- ]]; then __skillcell_words=("${__skillcell_words[@]:1}"); fi
if [[ ${__skillcell_words[0]} != */* ]]; then
  __skillcell_words[0]=$(type -P -- "${__skillcell_words[0]}" || echo "./${__skillcell_words[0]}")
fi
__skillcell_admit "${__skillcell_words[0]}" || return
builtin source "${__skillcell_words[@]}"
