{
  echo out
  echo err >&2
} >both 2>&1

{
  echo a
  echo b >&2
} 2>&1 >only

echo more >>both
ls none &>/dev/null || echo failed
cat both only
echo x >none/f
echo $?
