import os
import sqlite3
import subprocess
import sys
import threading
import time

ADD = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=60)
for _ in range(40):
    with database: database.execute('insert into numbers select max(n) + 1 from numbers')
"""
for mode in ("delete", "wal"):
    database = sqlite3.connect(mode)
    print(database.execute(f"pragma journal_mode = {mode}").fetchone())
    database.executescript("create table numbers(n unique); insert into numbers values (0)")
    children = [subprocess.Popen([sys.executable, "-c", ADD, mode]) for _ in range(3)]
    print([child.wait() for child in children], database.execute("select max(n) from numbers").fetchone())

    database.execute("insert into numbers values (-1)")
    second = sqlite3.connect(mode, timeout=0)
    print(second.execute("select min(n) from numbers").fetchall())
    try:
        second.execute("insert into numbers values (-2)")
    except sqlite3.OperationalError as error:
        print(error)
    second.close()
    database.commit()

    def add_slowly(number, mode=mode):
        own = sqlite3.connect(mode)
        with own:
            own.execute("insert into numbers values (?)", [number])
            time.sleep(0.01)
        own.close()

    threads = [threading.Thread(target=add_slowly, args=[number]) for number in (500, 501)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    print(
        database.execute("select count(*) from numbers").fetchone(),
        database.execute("pragma integrity_check").fetchone(),
    )
    database.close()
    os.remove(mode)

database = sqlite3.connect("")
database.execute("create virtual table notes using fts5(text)")
database.executemany("insert into notes values (?)", [["green tea"], ["black coffee"]])
print(database.execute("select highlight(notes, 0, '[', ']') from notes('te*')").fetchall())
print(database.execute("select datetime(0, 'unixepoch', 'localtime'), json_extract('[1]', '$[0]')").fetchall())
