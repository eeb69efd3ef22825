echo 'echo "$1 ${BASH_SOURCE[0]}"; v=set; return 4; echo no' >lib.sh
. ./lib.sh arg
echo $? $v $1
[[ ${BASH_SOURCE[0]} == "$0" ]] && basename "$0"
