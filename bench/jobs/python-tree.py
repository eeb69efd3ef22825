from pathlib import Path

print(sum(len(path.read_text()) for path in Path("tree").rglob("*") if path.is_file()))
