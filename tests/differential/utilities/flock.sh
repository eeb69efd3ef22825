# needs: flock
exec 9>lock
flock 9
flock -n lock echo never; echo $?
flock -w 0.05 -E 7 lock -c 'echo never'; echo $?
flock lock echo waited 9>&- &
echo first
flock -u 9
wait
flock -s 9 && flock -sn lock echo shared
exec 9>&-
(flock -n 8 && echo free) 8>lock
