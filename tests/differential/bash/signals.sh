trap 'echo caught' USR1 USR2
kill -USR1 $$
echo after
trap - USR1
trap -p USR1 USR2
