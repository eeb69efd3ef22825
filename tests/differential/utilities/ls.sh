mkdir -p d/s
touch d/b d/.h
echo xx >d/a
touch -d '2020-01-01' d/b
ls d
ls -A d
ls -ap d
ls -tr d | head -1
ls -d d/*
ls d d/a
ls -R d
ls none
echo $?
