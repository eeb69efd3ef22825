echo abc >f
chmod 640 f
stat -c '%a %s %n %F %A' f
chmod u+x,g-r f
stat -c %a f
cp f g
[ -x g ] && echo kept
truncate -s 2 f
install -Dm 600 f x/y
stat -c %a x/y
