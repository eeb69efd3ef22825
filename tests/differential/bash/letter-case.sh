s='éa bC'
echo "${s^} ${s^^} ${s,,} ${s@U} ${s@Q}"
declare -u u=abc
declare -l l=ABC
u+=d
echo $u $l
