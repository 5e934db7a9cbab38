import re
import sys
from pathlib import Path

kept = re.findall(r"\w+", Path(sys.argv[1]).read_text())
lines = (Path(__file__).parents[2] / "kernels" / "table.cc").read_text().splitlines()
table = Path(sys.argv[3], "op_reduction.generated", "table.cc")
table.parent.mkdir(exist_ok=True)
dropped = [line for line in lines if (found := re.search(r"Info<.*, (\w+)\)>", line)) and found[1] not in kept]
table.write_text("".join(f"{'// ' * (line in dropped)}{line}\n" for line in lines))
