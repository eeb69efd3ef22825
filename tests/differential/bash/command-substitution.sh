echo "$(echo a; echo; echo)|" `echo \`echo b\`` "$(echo "$(echo "c d")")" \
  $(case x in x) echo e;; esac)
v=$(exit 3)
echo $?
echo hi >f
echo "$(<f)"
