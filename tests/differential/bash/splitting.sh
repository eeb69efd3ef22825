s=' a  b '
printf '<%s>' $s x$s"y"
IFS=:
s='a::b:'
printf '<%s>' $s
IFS=' :'
s='a : b  :: c'
printf '<%s>' $s
IFS=
printf '<%s>' $s
