add() {
  local -n list=$1
  list+=("$2")
}

items=(a)
add items 'b c'
declare -p items
declare -n r=items
echo ${!r} "${#r[@]}"
