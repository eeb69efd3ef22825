false | true
echo $? ${PIPESTATUS[@]}
(exit 2) | (exit 3) | true
echo ${PIPESTATUS[@]}
set -o pipefail
(exit 2) | true
echo $?
! true
echo $?
