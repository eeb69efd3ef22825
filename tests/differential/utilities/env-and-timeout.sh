env -i A=1 env
A=1 env -u A bash -c 'echo ${A-gone}'
timeout 0.1 sleep 5
echo $?
timeout 5 bash -c 'exit 3'
echo $?
timeout 0.1 bash -c 'while :; do :; done'
echo $?
