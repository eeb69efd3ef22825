echo 'foo123 (bar) a+b aa abcd' >f
grep -o '[0-9]\+' f
grep -Eo '\([a-z]{3}\)' f
grep -o 'a+b' f
grep -o '\(a\)\1' f
grep -Eo 'ab|abcd' f
grep -oP 'foo\K\d+|(?<=\()\w+' f
grep -o '\<b[[:alpha:]]*\>' f
grep -c '[]x]' f
