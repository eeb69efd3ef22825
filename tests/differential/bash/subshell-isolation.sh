x=1
(x=2; cd /; exit 5)
echo $? $x
echo a | read x
echo $x
shopt -s lastpipe
echo b | read x
echo $x $BASH_SUBSHELL $(echo $BASH_SUBSHELL)
