f() {
  local a=$1 b=(1 "2 3") c
  declare -g d=4
  local -r e=5
  local s='(no array)'
  declare -p a b c e s
}

f 'x y'
echo $d
readonly r=1
(r=2)
echo $?
export x=1
declare -p x r
export -n x
declare -p x
