echo before
echo "${missing:?needed}"
echo after
