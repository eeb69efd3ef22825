import itertools
import queue
import subprocess
import sys
import threading
import time
from subprocess import PIPE

# A bounded queue makes each side wait for the other.
jobs, seen = queue.Queue(2), []


def produce():
    for number in range(20):
        jobs.put(number)
    jobs.put(None)


class Consumer(threading.Thread):
    def __init__(self):
        super().__init__()
        self.__total = 0

    def run(self):
        for number in iter(jobs.get, None):
            self.__note(number)
        seen.append(self.__total)

    def __note(self, number):
        time.sleep(0)
        self.__total += number


threads = [threading.Thread(target=lambda: produce()), Consumer()]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(seen)

# A spinner runs until the main thread tells it to stop.
stop, turned = threading.Event(), threading.Event()


def spin():
    for _ in itertools.cycle("|/-"):
        turned.set()
        if stop.is_set():
            return
        time.sleep(0.01)


spinner = threading.Thread(target=spin)
spinner.start()
while not turned.is_set():
    pass
spinner.join(0.03)
print(spinner.is_alive())
stop.set()
spinner.join()

# A watchdog ends a child that the main thread is reading from.
child = subprocess.Popen(["sleep", "60"], stdout=PIPE)
threading.Timer(0.05, child.kill).start()
print(child.stdout.read(), child.wait())

# A reader passes a child's lines on, while the main thread holds a dialogue with it.
ECHO = "import sys\nfor line in sys.stdin: print(line * 2, end='', flush=True)"
child, lines = subprocess.Popen([sys.executable, "-c", ECHO], stdin=PIPE, stdout=PIPE, text=True), queue.Queue()


def drain():
    for line in child.stdout:
        lines.put(line.strip())


threading.Thread(target=drain, daemon=True).start()
for word in "ab":
    print(word, file=child.stdin, flush=True)
    print(lines.get(), lines.get())
child.stdin.close()
child.wait()

# Locks exclude, even from a thread that sleeps while it has one.
lock, barrier, count = threading.RLock(), threading.Barrier(3), 0


def add():
    global count
    barrier.wait()
    for _ in range(3):
        with lock, lock:
            before = count
            time.sleep(0.001)
            count = before + 1


threads = [threading.Thread(target=add) for _ in range(3)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(count, len({thread.name for thread in threads}))


def forever():
    try:
        while True:
            time.sleep(0.01)
    finally:
        print("a daemon is not unwound")


threading.Thread(target=forever, daemon=True).start()
threading.Timer(0.05, print, ["waited for"]).start()
