import os
import stat
import subprocess
import sys
import tempfile

print(stat.S_ISREG(os.fstat(0).st_mode), os.stat("/dev/stdin").st_size, sys.stdin.seekable(), flush=True)
KIND = "import os, stat; print(stat.filemode(os.fstat(0).st_mode)[0])"
for given in (subprocess.PIPE, subprocess.DEVNULL, None):
    subprocess.run([sys.executable, "-c", KIND], stdin=given)

with open("log", "w") as log:
    print("before", file=log, flush=True)
    subprocess.run(["echo", "child"], stdout=log)
    print("after", file=log)
with open("log", "a") as log:
    child = subprocess.Popen(["bash", "-c", "read -r line; echo $line"], stdin=subprocess.PIPE, stdout=log)
child.communicate(b"closed by the parent\n")

with tempfile.TemporaryFile() as nameless:
    subprocess.run(["echo", "nameless"], stdout=nameless)
    print(nameless.tell(), nameless.seek(0), nameless.read(), flush=True)

saved = os.dup(1)
with open("redirected", "w") as file:
    os.dup2(file.fileno(), 1)
print("ours", flush=True)
os.system("echo theirs")
os.dup2(saved, 1)
print("back")
