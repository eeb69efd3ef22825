declare -A m=([apple]=1 [pear]=2 ['two words']=3 [z]=4)
m[fig]=5
((m[pear]++))
unset 'm[z]'

for k in "${!m[@]}"; do
  echo "$k=${m[$k]}"
done

declare -p m
[[ -v m[fig] && ! -v m[z] ]] && echo yes
