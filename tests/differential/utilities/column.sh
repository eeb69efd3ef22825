# needs: column
printf 'a bb c\nlonger d e\n' | column -t
printf 'x,y z\n1,2\n' | column -t -s,
