[[ a < b && ! ( -z x || 1 -gt 2 ) ]]
echo $?
p='a*'
[[ abc == $p ]]
echo $?
[[ abc == "$p" ]]
echo $?
[[ 1+1 -eq 2 ]]
echo $?
shopt -s nocasematch
[[ A == a ]]
echo $?
