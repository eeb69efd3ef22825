import os
import select
import subprocess
import sys
from subprocess import PIPE

ECHO = "import sys\nfor line in sys.stdin: print(line.upper(), end='', flush=True)"
with subprocess.Popen([sys.executable, "-c", ECHO], stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as child:
    print(child.poll(), select.select([child.stdout], [], [], 0.05)[0])
    for word in ("one", "two"):
        print(word, file=child.stdin)
        print(child.stdout.readline(), end="")
print(child.returncode)

big = b"0123456789\n" * 200_000
print(subprocess.run(["cat"], input=big, capture_output=True).stdout == big)

endless = subprocess.Popen(["yes"], stdout=PIPE)
first = subprocess.Popen(["head", "-2"], stdin=endless.stdout, stdout=PIPE)
endless.stdout.close()
print(first.communicate()[0], endless.wait() != 0)

reader, writer = os.pipe()
extra = subprocess.Popen([sys.executable, "-c", f"import os; os.write({writer}, b'extra')"], pass_fds=[writer])
os.close(writer)
poller = select.poll()
poller.register(reader, select.POLLIN)
extra.wait()
print(os.read(reader, 99), [bool(mask & select.POLLHUP) for _, mask in poller.poll()], os.read(reader, 99))

reader, writer = os.pipe()
os.set_blocking(reader, False)
try:
    os.read(reader, 1)
except BlockingIOError:
    print("nothing yet")
os.close(reader)
try:
    os.write(writer, b"x")
except BrokenPipeError:
    print("broken")
