import glob
import os
import pathlib
import shutil

print(os.path.exists(""), os.path.isdir(""), os.path.lexists(""), os.access("", os.R_OK), pathlib.Path("").is_dir())
print(glob.glob(""), list(os.walk("")), os.path.realpath("") == os.getcwd())
pathlib.Path("a").touch()
print(glob.glob("*"))
for act in (
    *(open, os.listdir, os.scandir, os.stat, os.mkdir, os.makedirs, os.remove, os.rmdir, os.chdir, os.utime),
    shutil.rmtree,
    lambda path: open(path, "w"),  # noqa: SIM115
    lambda path: os.chmod(path, 0o700),
    lambda path: os.rename("a", path),
):
    try:
        print(act(""))
    except OSError as error:
        print(type(error).__name__)
