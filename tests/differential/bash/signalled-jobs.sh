# needs: python3
until_there() { until [ -e "$1" ]; do sleep 0.01; done; rm "$1"; }

(trap 'echo trapped; exit 5' TERM; touch up; while :; do sleep 0.01; done) &
until_there up; kill $!; wait $!; echo $?

{ trap 'echo cleanup' EXIT; touch up; while :; do :; done; } &
until_there up; kill $!; wait $!; echo $?

bash -c 'trap "echo never" EXIT; touch up; while :; do :; done' &
until_there up; kill -9 $!; wait $! 2>/dev/null; echo $?

python3 -c '
import signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
open("up", "w").close(); time.sleep(60)' &
until_there up; python3 -c "import os; os.kill($!, 15)"; wait $!; echo $?

trap 'echo woken' USR1
sleep 60 & sleeper=$!
(sleep 0.3; python3 -c "import os; os.kill($$, 10)") &
wait $sleeper; echo $?
kill $sleeper; wait; kill -0 $sleeper 2>/dev/null || echo gone

timeout 0.5 bash -c 'trap "echo term; exit" TERM; sleep 60'; echo $?
timeout -k 0.1 0.5 bash -c 'trap "" TERM; while :; do :; done' 2>/dev/null; echo $?
timeout --preserve-status 0.1 sleep 60; echo $?
timeout 60 sh -c 'exit 4'; echo $?
