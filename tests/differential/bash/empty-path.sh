touch a
for test in -e -d -f -r -w -x -s -L; do
  [ $test "" ] && echo "$test holds"
  [[ $test == -e && -d $unset ]] && echo "a folder"
done
for line in ls cat stat find du 'rm -r' mkdir 'mkdir -p' rmdir touch 'chmod 700' 'cp a' 'cp -r a' 'mv a' 'grep -r x' 'tar cf t.tar' realpath; do
  if $line "" >/dev/null 2>&1; then echo "$line works"; else echo "$line fails"; fi
done
rm -f t.tar
rm -rf ""
echo $? *
