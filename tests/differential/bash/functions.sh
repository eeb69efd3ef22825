f() {
  local v=in
  g
  return 300
}

function g {
  echo "$v ${FUNCNAME[*]} $#"
  v=changed
}

v=out
f a
echo $? $v
h() ( v=sub; echo $v ) >o
h
cat o
unset -f h
type -t f h echo if
