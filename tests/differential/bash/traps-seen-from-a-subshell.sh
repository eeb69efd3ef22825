trap 'echo "$BASH_COMMAND"' ERR
saved=$(trap -p ERR)
trap - ERR
false
eval "$saved"
ls none
{ false | true; }
echo ${PIPESTATUS[@]}
