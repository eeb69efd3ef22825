v=$({ echo out; echo err >&2; } 3>&1 1>&2 2>&3)
echo "got $v"

{
  echo a
  echo b >&2
  echo c
} |& cat
