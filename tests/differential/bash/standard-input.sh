read -r a
echo "$a"

while IFS= read -r l || [ -n "$l" ]; do
  printf '%s|' "$l"
done
