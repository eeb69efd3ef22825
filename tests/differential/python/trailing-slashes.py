"""A name that ends in a slash is a folder's, whatever is done with it."""

import os
from pathlib import Path

Path("file").write_text("kept")
os.mkdir("folder")
attempts = {
    "read a file": lambda: os.close(os.open("file/", os.O_RDONLY)),
    "create a file": lambda: os.close(os.open("new/", os.O_WRONLY | os.O_CREAT)),
    "remove a file": lambda: os.remove("file/"),
    "rename from a file": lambda: os.rename("file/", "other"),
    "rename to a missing folder": lambda: os.rename("file", "missing/"),
    "rename a folder": lambda: os.rename("folder/", "renamed/"),
    "list a folder": lambda: os.listdir("renamed/"),
}
for name, attempt in attempts.items():
    try:
        attempt()
        print(name, "worked")
    except OSError as error:
        print(name, type(error).__name__)
print(sorted(os.listdir(".")))
