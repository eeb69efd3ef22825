a='x  y'
echo $a "$a" '$a' \$a "\$a \" \\ \q" $'t\tb\x41\u00e9\101' "it's" a\ b
