trap 'echo no' EXIT
exec echo replaced
