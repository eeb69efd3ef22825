import asyncio
import os
import signal
import sys
import threading
import time
from asyncio.subprocess import PIPE


async def main():
    echo = "import sys\nfor line in sys.stdin: print(int(line) + 1, flush=True)"
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", echo, stdin=PIPE, stdout=PIPE)
    for number in (1, 5):
        child.stdin.write(b"%d\n" % number)
        await child.stdin.drain()
        print(await child.stdout.readline())
    print(len((await child.communicate(b"1\n" * 60_000))[0]), child.returncode)

    child = await asyncio.create_subprocess_exec("sleep", "60")
    try:
        await asyncio.wait_for(child.wait(), 0.05)
    except TimeoutError:
        child.terminate()
    print(await child.wait())

    try:
        await asyncio.wait_for(asyncio.to_thread(time.sleep, 0.5), 0.02)
    except TimeoutError:
        print("late")

    caught = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, caught.set)
    child = await asyncio.create_subprocess_shell(f"kill -USR1 {os.getpid()}")
    print(await caught.wait(), await child.wait())


asyncio.run(main())

loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()
print([asyncio.run_coroutine_threadsafe(asyncio.sleep(0.01, n), loop).result() for n in range(2)])
