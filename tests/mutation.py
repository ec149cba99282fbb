"""`python -m tests.mutation`: every branch of guard and supervisor is covered, and each of their checks is needed."""

import ast
import copy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
TESTS = {
    "twin/control/supervisor.py": "tests/twin/control/test_supervisor.py",
    "envs/safety/limits.py": "tests/envs/test_limits.py",
    "envs/safety/guard.py": "tests/envs/test_guard.py",
}
QUICK = "not hostile and not vendors"
SHORTCUT = "# shortcut"  # Marks a branch that only saves time, so that no test can tell when it is gone.


def without_one_check(node):
    """What this node becomes when a condition, one of its operands, one side of a clamp, or a checked pose is gone."""
    if isinstance(node, ast.If | ast.IfExp):
        yield type(node)(ast.Constant(False), node.body, node.orelse)
    elif isinstance(node, ast.BoolOp):
        for index in range(len(node.values)):
            rest = node.values[:index] + node.values[index + 1 :]
            yield ast.BoolOp(node.op, rest) if len(rest) > 1 else rest[0]
    elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("np.minimum", "np.maximum", "np.clip"):
        yield node.args[0]
    elif isinstance(node, ast.Yield | ast.YieldFrom):
        yield ast.Constant(None)


def mutants(source):
    tree, lines = ast.parse(source), source.splitlines()
    for node in ast.walk(tree):
        for replacement in without_one_check(node):
            if SHORTCUT not in lines[node.lineno - 1]:
                yield node, replacement, ast.unparse(copy.deepcopy(tree, {id(node): replacement}))


def pytest(folder, *args):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", "-k", QUICK, *args]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def main():
    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = shutil.copytree(ROOT, Path(temporary) / "copy", ignore=shutil.ignore_patterns(".*", "__pycache__"))
        for file in sys.argv[1:] or TESTS:
            covered = pytest(folder, TESTS[file], "--cov=.", "--cov-branch")
            report = [sys.executable, "-m", "coverage", "report", "-m", "--fail-under=100", file]
            failures += bool(covered.returncode or subprocess.run(report, cwd=folder, check=False).returncode)
            source = (folder / file).read_text()
            found = list(mutants(source))
            for node, replacement, mutated in found:
                (folder / file).write_text(mutated)
                if pytest(folder, TESTS[file]).returncode == 0:
                    failures += 1
                    before, after = (ast.unparse(each).splitlines()[0] for each in (node, replacement))
                    print(f"{file}:{node.lineno}: no test fails when `{before}` becomes `{after}`", flush=True)
            (folder / file).write_text(source)
            print(f"{file}: {len(found)} checks removed in turn", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
