exec 3>f 4<<<line
echo a >&3
exec 3>&-
echo b >&3
echo $?
read -u 4 l
echo $l
exec {fd}<f
cat <&$fd
set -C
echo >f
echo $?
echo z >|f
