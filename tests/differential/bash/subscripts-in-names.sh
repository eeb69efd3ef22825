declare -A m=(['a b']=1 [c]=2)
k='a b'
[[ -v 'm[$k]' ]] && echo set
unset 'm[$k]'
declare -p m
s[3]=x s[9]=y
echo "${s[@]: -1}"
