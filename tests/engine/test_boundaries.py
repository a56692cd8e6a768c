import re
from pathlib import Path

import watchgraph
import watchgraph_nodes


def imports(package, pattern):
    files = Path(package.__file__).parent.rglob("*.py")
    return [
        file.name
        for file in files
        if re.search(rf"^\s*(from|import) {pattern}", file.read_text("utf-8"), re.M)
    ]


def test_the_engine_never_imports_the_nodes():
    assert imports(watchgraph, "watchgraph_nodes") == []


def test_the_nodes_import_only_what_the_engine_exports():
    assert imports(watchgraph_nodes, r"watchgraph\.") == []
