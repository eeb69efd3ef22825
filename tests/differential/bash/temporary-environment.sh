f() { echo $V; }
V=1 f
echo "[$V]"
V=2 bash -c 'echo $V'
A=1 B=$A env | grep '^B='
IFS=: read a b <<<x:y
echo "$a$b ${#IFS}"
