a=(x 'y z' [5]=w)
a+=(v)
a[1]+=!
echo ${#a[@]} "${!a[@]}" "${a[-1]}" "${a[@]:1:2}" ${#a[1]}
unset 'a[5]'
declare -p a
printf '<%s>' "${a[@]/#/-}" "${a[*]}"
