printf '%s-%s\n' a b c
printf '[%5s][%-5s][%.2s][%*s][%c][%%]\n' é b cde 3 f gh
printf '%b|%q|%q|%q\n' 'a\nb' 'a b$c' '' $'x\ny'
printf -v v '%03d' 7
echo $v
printf -- '-%.0s' 1 2 3
printf '%(%F)T\n' 86400
