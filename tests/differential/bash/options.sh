set -eu -o pipefail
echo $-
set +e
shopt -q nullglob
echo $?
shopt -po pipefail
set -a
v=1
set +a
printenv v
set -- a b
echo $#
