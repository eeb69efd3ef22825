e=
echo "${u-a} ${e-b} ${e:-c} ${u+d} ${e+e} ${e:+f} ${n:=g} $n ${u:-"q r"} ${u:-'s'}"
printf '<%s>' ${u:-a b} "${u:+x}"
