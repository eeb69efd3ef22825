[ ]
echo $?
[ -n ]
echo $?
[ ! = ! ]
echo $?
[ 1 -lt 2 -a \( a = b -o c \) ]
echo $?
[ x -eq 1 ]
echo $?
[ a b ]
echo $?
test -t 0
echo $?
