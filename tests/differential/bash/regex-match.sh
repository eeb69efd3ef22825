[[ v1.22-rc =~ ^v([0-9]+)\.([0-9]+)(-(rc|beta))?$ ]] && echo "${BASH_REMATCH[@]}"
r='^[[:space:]]*#'
[[ '  # c' =~ $r ]]
echo $?
[[ ab =~ "a." ]]
echo $?
[[ abcd =~ a|abc ]]
echo $BASH_REMATCH
