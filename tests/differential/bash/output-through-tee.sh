exec > >(tee log)
echo one
echo two
exit 4
