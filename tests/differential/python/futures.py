import concurrent.futures as futures
import queue
import subprocess
import threading
import time


def late(what):
    try:
        print("returned", what())
    except (TimeoutError, queue.Empty) as error:
        print(type(error).__name__)


def first_of(items):
    time.sleep(0)
    return next(items)


def slow():
    # A comprehension is somewhere that a thread cannot be parked.
    return [time.sleep(0.5) for _ in "x"]


with futures.ThreadPoolExecutor(4) as pool:
    go = threading.Event()
    waiting = pool.submit(go.wait)
    late(lambda: waiting.result(0.02))
    print(waiting.running(), len(futures.wait([waiting], 0.02).not_done))
    go.set()
    print(waiting.result(), repr(pool.submit(first_of, iter([])).exception()))

    late(lambda: pool.submit(slow).result(0.02))
    late(lambda: list(futures.as_completed([pool.submit(slow)], 0.02)))
    print(len(futures.wait([pool.submit(slow)], 0.02).done))
    results = queue.Queue()
    pool.submit(lambda: results.put(slow()))
    late(lambda: results.get(timeout=0.02))

thread = threading.Thread(target=slow)
thread.start()
thread.join(0.02)
print(thread.is_alive(), thread.join(), thread.is_alive())

# Neither child can end unless both are running.
MEET = "touch $0; until [ -e $1 ]; do sleep 0.01; done; echo $0"
with futures.ThreadPoolExecutor() as pool:
    print(list(pool.map(lambda names: subprocess.check_output(["bash", "-c", MEET, *names]), ["ab", "ba"])))

with futures.ThreadPoolExecutor(1) as pool:
    go = threading.Event()
    first, second = pool.submit(go.wait), pool.submit(print, "never")
    print(second.cancel(), go.set(), first.result())
