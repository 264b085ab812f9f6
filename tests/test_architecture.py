import re
from pathlib import Path

import dbmine

# Each part may import only from those before it.
LAYERS = "errors runtime kernels miners language sources index engine database export cli integrations"


def test_imports_flow_one_way():
    order, root = LAYERS.split(), Path(dbmine.__file__).parent
    for path in root.rglob("*.py"):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        imports = re.findall(r"from dbmine(?:\.(\w+)\S* import| import (.*))", path.read_text(encoding="utf-8"))
        imported = {name for part, names in imports for name in (part or names).split(", ") if name in order}
        if own in order:
            assert imported <= set(order[: order.index(own) + 1]), path
