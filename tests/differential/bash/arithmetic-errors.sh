# The error drops the rest of its line.
echo $((1/0)); echo same line
echo next $?
((08))
echo $?
let 'a=1' 'b=a-1'
echo $? $a
declare -i n=2+3
n+=1
echo $n
