printf 'a 1\nb 2\nb 3\nd 4\n' >l
printf 'b x\nc y\nd z\n' >r
join l r
join -a1 -a2 l r
join -v2 l r
printf 'a\tbc\td\n' | expand -t4
numfmt --to=iec 999 1024 1536 10241 1047553
echo 1500000 | numfmt --to=si
numfmt --from=iec 2K
numfmt --to=iec-i --suffix=B 5000
