set -u
echo "${x:-d}" "$@"
(echo $9; echo no)
echo $?
echo $x
echo never
