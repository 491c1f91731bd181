from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_any_route():
    """Imports inside functions and those only for types count too."""
    graph = grimp.build_graph("lorelog", "lorelog_projections", "lorelog_eventlog", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a cycle raises, and is named
    assert order.index("lorelog.writer") < order.index("lorelog.store")
