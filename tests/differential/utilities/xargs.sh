echo 'a "b c" d' | xargs -n1
seq 4 | xargs -n2 echo n
printf 'x y\nz\n' | xargs -I{} echo '<{}>'
echo '  trim  me ' | xargs
: | xargs -r echo no
echo a,b | xargs -d, echo
echo x | xargs false
echo $?
