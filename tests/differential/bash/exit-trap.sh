trap 'echo bye $?; exit 9' EXIT
(trap 'echo sub' EXIT)
trap -p EXIT

f() {
  local t=kept
  trap 'echo $t' RETURN
}

f
exit 3
