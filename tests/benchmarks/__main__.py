"""Print the tables of docs/performance.md: python -m tests.benchmarks [NAME...]"""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

known = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "__main__"]
for name in sys.argv[1:] or known:
    if name not in known:
        sys.exit(f"There is no benchmark {name}. Choose from: {', '.join(known)}")
    print(f"\n## {name}\n\n| What | Measured | Target |\n|---|---|---|")
    for row in import_module(f"tests.benchmarks.{name}").measure():
        print(f"| {' | '.join(row)} |", flush=True)
