import fcntl
import subprocess
import sys

TRY = """
import fcntl, sys
with open('lock', 'r+') as file:
    try: eval(sys.argv[1]); print('got it')
    except OSError: print('held')
"""


def other(call):
    subprocess.run([sys.executable, "-c", TRY, call])


with open("lock", "w+") as file:
    fcntl.flock(file, fcntl.LOCK_SH)
    other("fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)")
    other("fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)")
    fcntl.lockf(file, fcntl.LOCK_EX, 10, 5)
    other("fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 5)")
    other("fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB, 6)")
    waiter = subprocess.Popen(["flock", "lock", "cat", "lock"])
    file.write("written under the lock\n")
waiter.wait()
other("fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)")
