echo a \
  b # note
true &&
  echo c |
  # between
  cat
a=( one # first
  two )
echo ${a[1]} $LINENO a#b
