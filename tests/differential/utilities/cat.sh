printf 'a\n\n\n\tb\r\nc' >f
cat -n f
cat -A f
cat -sb f
cat f none - <<<in
echo $?
