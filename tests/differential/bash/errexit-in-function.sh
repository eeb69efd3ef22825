set -euo pipefail
f() { [ -n "" ] && echo no; }
trap 'echo "exit $?"' EXIT
echo start
f
echo never
