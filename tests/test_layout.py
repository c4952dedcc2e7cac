"""What docs/architecture.md says of the code."""

import ast
import graphlib
import re
from pathlib import Path

import pytest
from catalogue import EVERY

import driftwise as dw

ROOT = Path(__file__).parent.parent


def imports(tree):
    """All count, even those inside functions and those only for type checkers."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"a relative import could hide a circle: {ast.unparse(node)}"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_python_modules_import_each_other():
    trees = {
        ".".join(path.relative_to(ROOT / "python").with_suffix("").parts).removesuffix(
            ".__init__"
        ): ast.parse(path.read_text())
        for path in ROOT.glob("python/driftwise/**/*.py")
    }
    known = {*trees, "driftwise._core"}
    graph = {
        module: {name if name in known else name.rpartition(".")[0] for name in imports(tree)}
        for module, tree in trees.items()
    }
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("driftwise.learners.base") < order.index("driftwise")


def test_each_rust_layer_uses_only_those_above_it():
    """So no two of the crate's modules use each other, however indirectly."""
    order = re.findall(r"mod (\w+);", (ROOT / "src" / "lib.rs").read_text())
    for path in ROOT.glob("src/**/*.rs"):
        own = path.relative_to(ROOT / "src").parts[0].removesuffix(".rs")
        code = re.sub(r"//.*", "", path.read_text())  # a link in a comment is no use of a module
        paths = re.findall(r"crate::(\w+|\{[^;]*)", code)
        used = {name for one in paths for name in re.findall(r"(?<!:)\b\w+", one) if name in order}
        assert own == "lib" or used <= {*order[: order.index(own) + 1]}, path


def test_the_catalogue_has_every_learner():
    public = [getattr(module, name) for module in (dw, dw.baselines) for name in module.__all__]
    classes = {one for one in public if isinstance(one, type) and issubclass(one, dw.Learner)}
    assert classes - {type(make()) for make in EVERY.values()} == {dw.Learner}


def test_a_description_refuses_a_field_that_it_does_not_know():
    settings = {"self": None, "dim": 2, "eta": 0.1, "seed": 0}
    learner = dw.PerturbedGradient(3, 0.2)
    with pytest.raises(TypeError, match="unknown field `step`"):
        learner._build("PerturbedGradient", settings | {"step": 1})
    assert learner.dim == 3
    learner._build("PerturbedGradient", settings)
    assert learner.dim == 2
