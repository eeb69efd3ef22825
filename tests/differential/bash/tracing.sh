{
  set -x
  v='a b'
  echo "$v" ''
  set +x
} 2>&1
