set -- -ab -c v -cw -z -- rest

while getopts ':abc:' o; do
  echo "$o ${OPTARG-} $OPTIND"
done

shift $((OPTIND-1))
echo $@
OPTIND=1
getopts :c: o -c
echo $o $OPTARG
