a=b
b=(x y)
r='b[1]'
all='b[@]'
echo ${!a} ${!r} "${!all}"
my_1=1 my_2=2
echo ${!my_*}
