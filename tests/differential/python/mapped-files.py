import mmap
import re

with open("a", "wb") as file:
    file.write(b"x" * 200_000 + b"\nneedle\n")
with open("a", "r+b") as file:
    mapped = mmap.mmap(file.fileno(), 0)
print(re.search(b"n.+e", mapped).start(), len(mapped.readline()), mapped.read(3), mapped.size())
mapped[:2] = b"ab"
with open("a") as file:
    print(file.read(3))
memoryview(mapped)[2] = ord("c")
mapped.close()
with open("a") as file:
    print(mmap.mmap(file.fileno(), 4, access=mmap.ACCESS_READ)[:])
    try:
        mmap.mmap(file.fileno(), 0)
    except PermissionError:
        print("read-only")
