yes | head -2

while :; do
  echo x
done | head -1

tr -dc a-z </dev/urandom | head -c 8 | wc -c
set -o pipefail
yes | head -1
echo $?
