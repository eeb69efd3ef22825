printf '\x00\xff\n' | od -An -tx1
v=$(printf 'a\xe9\xffb')
printf '%s|%s' "$v" "${v/a/c}"
printf '\xff\xfe\n\x80\n' | tee f | sort | sed 's/^/>/' | cut -c1-3 | awk '{print}' | uniq | tr x y
