import os
import signal
import subprocess
import sys
import time
from subprocess import PIPE


def started(code):
    child = subprocess.Popen([sys.executable, "-uc", code], stdout=PIPE, text=True, start_new_session=True)
    child.stdout.readline()
    return child


HANDLER = (
    "import signal, sys, time\nsignal.signal(signal.SIGTERM, lambda *_: sys.exit(print('handled') or 7))\nprint()\n"
)
for rest in ("time.sleep(60)", "while True: pass", "signal.pause()", "import os; os.read(os.pipe()[0], 1)"):
    child = started(HANDLER + rest)
    child.terminate()
    print(child.communicate()[0].strip(), child.returncode)

child = started("import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nprint()\nwhile True: pass")
child.terminate()
try:
    child.wait(0.1)
except subprocess.TimeoutExpired:
    child.kill()
print(child.wait())

# A test that was started in the background would pass on that SIGINT is ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
child = started("import time\ntry: print(); time.sleep(60)\nexcept KeyboardInterrupt: print('interrupted')")
child.send_signal(signal.SIGINT)
print(child.communicate()[0].strip())

child = started("import subprocess; subprocess.run(['sh', '-c', 'echo; sleep 60'])")
os.killpg(os.getpgid(child.pid), signal.SIGTERM)
print(child.communicate(), child.returncode)
try:
    os.kill(child.pid, 0)
except ProcessLookupError:
    print("gone")


def give_up(number, frame):
    raise TimeoutError(signal.Signals(number).name)


signal.signal(signal.SIGALRM, give_up)
for work in (lambda: time.sleep(60), lambda: any(False for _ in iter(int, 1))):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        work()
    except TimeoutError as error:
        print(error)
print(signal.alarm(50), signal.alarm(0), os.system("kill -TERM $$"))
