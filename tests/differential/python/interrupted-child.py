import signal
import subprocess
import sys

# A job in the background ignores this signal, and its children would too.
signal.signal(signal.SIGINT, signal.default_int_handler)
code = "import atexit, time; atexit.register(print, 'tidied'); print(flush=True); time.sleep(60)"
child = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
child.stdout.readline()
child.send_signal(signal.SIGINT)
print(child.communicate()[0], child.returncode)
