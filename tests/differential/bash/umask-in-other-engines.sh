umask 027
python3 -c 'import os, subprocess
open("by-python", "w").close()
os.mkdir("python-folder")
os.umask(0o077)
subprocess.run(["bash", "-c", "umask; : >by-grandchild"])'
stat -c '%a %n' by-* python-folder
