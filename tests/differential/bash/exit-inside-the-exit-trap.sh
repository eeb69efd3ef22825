(
  cleanup() { echo "cleaning after $?"; exit 7; }
  trap cleanup EXIT
  work() { exit 2; }
  work
)
echo $?
(
  cleanup() { echo once; exit; }
  trap cleanup EXIT
  exit 3
)
echo $?
