set -e
false || echo or
false && echo no
! true

if false; then
  :
fi

f() {
  false
  echo ignored
}

f && echo tested
v=$(false; echo sub)
echo $v

g() {
  local x=$(false)
  echo local
}

g
(false)
echo never
