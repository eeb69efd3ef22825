echo $# "$1|$2|$3|${4-none}"

for a; do
  echo "<$a>"
done

for a in $*; do
  echo "[$a]"
done

IFS=,
echo "$*" "${@:2}" "${@: -1}" "${!#}"
shift 3
printf '<%s>' "$@"
echo
shift
echo $?
