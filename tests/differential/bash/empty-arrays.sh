set -u
a=()
echo "${#a[@]}" "${a[@]}" ${a[@]+"${a[@]}"} "${a[*]:-none}"

for x in "${a[@]}"; do
  echo never
done
