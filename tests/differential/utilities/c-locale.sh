export LC_ALL=C
printf 'plain\nnaïve\n' >café
grep -n '[^ -~]' café
grep -cP '[\x80-\xff]' café
grep -cP '\xc3\xaf' café
grep -c '^.....$' café
sed 's/[^[:alpha:]]/_/g; s/plain/é/' café
sed 's/\xc3\xaf/i/; s/./&./4' café
wc -m <café
[[ é =~ ^..$ ]] && echo "two bytes"
LC_ALL=C.UTF-8 grep -c '^.....$' café
