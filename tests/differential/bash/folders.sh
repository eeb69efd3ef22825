mkdir -p a/b
cd a/b
echo ${PWD##*/work}
cd ..
cd - >/dev/null
pushd ../.. >/dev/null
ls
popd >/dev/null
basename $PWD
cd none
echo $?
