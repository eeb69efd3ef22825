echo 'a,"b, c",,d' | gawk -v FPAT='([^,]*)|("[^"]+")' '{ print NF; for (i = 1; i <= NF; i++) print "<" $i ">" }'
echo '20260314 rest of it' | gawk 'BEGIN { FIELDWIDTHS = "4 2 2 1:*" } { print $3, $2, $1, $4 }'
printf 'a:b c\nd:e f\n' | gawk '{ FS = ":"; print $1 }'
printf 'one--two---three' | gawk -v RS='-+' '{ print NR, $0, length(RT) }'
printf '\n\na:b\nc\n\n\nd\n' | gawk 'BEGIN { RS = ""; FS = ":" } { print NF, $NF, length(RT) }'
echo 'a b c' | gawk '{ $5 = "e"; OFS = "-"; print; $1 = $1; print; NF -= 3; print }'
gawk 'BEGIN { n = split(" a  b ", parts, " ", gaps); print n, length(gaps[0]), length(gaps[1])
  print patsplit("x12y345", numbers, /[0-9]+/, rest), numbers[2], rest[1] }'
printf 'x\ny\n' >first; : >empty; echo z >last
gawk 'BEGINFILE { if (ERRNO) { print "no", FILENAME; nextfile } } ENDFILE { print ARGIND, FILENAME, FNR }' first absent empty last
seq 200000 | gawk -v RS='^$' '{ print length($0) }'
yes 'héllo wörld' | head -n 20000 | gawk '{ total += length($2) } END { print total }'
