umask
umask 077
touch f
mkdir d
stat -c %a f d
