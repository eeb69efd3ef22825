p=/a/b.tar.gz
echo ${p#*/} ${p##*/} ${p%.*} ${p%%.*} ${p#x} "${p%"*"}"
s='  pad  '
s="${s#"${s%%[![:space:]]*}"}"
echo "<${s%"${s##*[![:space:]]}"}>"
