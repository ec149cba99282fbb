"""`python -m tests.mutation [FILE ...]`: every branch of the safety code is covered, and each of its checks is needed.

The tests run once under coverage. Each mutant is then a fork of that process, in which the file's functions get the
mutated code and the tests that reached the mutated line run again. No file is changed.
"""

import ast
import copy
import gc
import io
import os
import re
import signal
import sys
from collections import Counter
from pathlib import Path
from types import CodeType, FunctionType

import coverage
import pytest
from hypothesis import Phase, settings

ROOT = Path(__file__).parents[1]
TESTS = {
    "twin/control/supervisor.py": "tests/twin/control/test_supervisor.py",
    "envs/safety/limits.py": "tests/envs/safety/test_limits.py",
    "envs/safety/braking.py": "tests/envs/safety/test_braking.py",
    "envs/safety/guard.py": "tests/envs/safety/test_guard.py",
    "envs/safety/collision_check.py": "tests/envs/safety/test_guard.py",
    "envs/safety/workspace.py": "tests/envs/safety/test_workspace.py",
    "envs/safety/stop_latch.py": "tests/envs/safety/test_stop_latch.py",
    "envs/safety/watchdog.py": "tests/envs/safety/test_watchdog.py",
    "envs/safety/watched_arm.py": "tests/envs/safety/test_watched_arm.py",
}
QUICK = "not hostile and not vendors and not realtime"
SHORTCUT = "# shortcut"  # Marks a condition that only saves time, so that no test can tell when it is gone.
JOBS = os.cpu_count() or 1
OPPOSITE = {"min": "max", "max": "min"}


def without_one_check(node):
    """What this node becomes without a condition, an operand of one, a side of a clamp, a checked pose or an action."""
    match node:
        case ast.If() | ast.IfExp():
            yield type(node)(ast.Constant(False), node.body, node.orelse)
        case ast.comprehension(ifs=[_, *_]):
            yield ast.comprehension(node.target, node.iter, [], node.is_async)
        case ast.BoolOp():
            for index in range(len(node.values)):
                rest = node.values[:index] + node.values[index + 1 :]
                yield ast.BoolOp(node.op, rest) if len(rest) > 1 else rest[0]
        case ast.Call(func=ast.Attribute(attr="minimum" | "maximum" | "clip")):
            yield node.args[0] if node.args else node.func.value
        case ast.Call(func=ast.Name(id="min" | "max"), args=[_]):
            yield ast.Call(ast.Name(OPPOSITE[node.func.id], ast.Load()), node.args, node.keywords)
        case ast.Call(func=ast.Name(id="min" | "max")):
            for each in node.args:
                yield ast.Call(node.func, [each], []) if isinstance(each, ast.Starred) else each
        case ast.Yield() | ast.YieldFrom():
            yield ast.Constant(None)
        case ast.Expr(value=ast.Call()):
            yield ast.Pass()


def without_full_check(node):
    """For a shortcut such as `far_away or is_clear()`, whose last call is a real check."""
    match node:
        case ast.BoolOp(values=[*_, ast.Call()]):
            yield ast.Constant(isinstance(node.op, ast.Or))


def mutants(source):
    """The lines of the statement that each one changes, the change in words, and the whole module after it."""
    tree, lines = ast.parse(source), source.splitlines()
    # The walk comes to inner statements last, so those win.
    statements = {node: outer for outer in ast.walk(tree) if isinstance(outer, ast.stmt) for node in ast.walk(outer)}
    for node, statement in statements.items():
        marked = node.ifs[0] if isinstance(node, ast.comprehension) and node.ifs else node
        shortcut = SHORTCUT in lines[getattr(marked, "lineno", statement.lineno) - 1]
        for replacement in without_full_check(node) if shortcut else without_one_check(node):
            before, after = (ast.unparse(each).strip().splitlines()[0] for each in (node, replacement))
            mutated = ast.unparse(copy.deepcopy(tree, {id(node): replacement}))
            yield range(statement.lineno, statement.end_lineno + 1), f"`{before}` becomes `{after}`", mutated


def code_by_name(code):
    found = {code.co_qualname: code}
    for each in code.co_consts:
        found |= code_by_name(each) if isinstance(each, CodeType) else {}
    return found


class Mutation:
    """A pytest plugin."""

    def __init__(self, files):
        self.files, self.failures, self._seconds, self._in_mutant = files, 0, Counter(), False
        self._sources = {file: (ROOT / file).read_text() for file in files}
        self._coverage = coverage.Coverage(data_file=None, branch=True, include=[str(ROOT / file) for file in files])
        self._coverage.start()

    def pytest_collection(self):
        settings.register_profile("mutation", settings.default, phases=[Phase.explicit, Phase.generate])
        settings.load_profile("mutation")

    def pytest_runtest_setup(self, item):
        if not self._in_mutant:
            self._coverage.switch_context(item.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        self._seconds[item] += call.duration
        if self._in_mutant and call.excinfo:
            os._exit(1)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session):
        result = yield
        self._coverage.stop()
        if not session.testsfailed:
            print()
            for file in self.files:
                self._judge(file, [item for item in session.items if item.nodeid.startswith(TESTS[file])])
        return result

    def _judge(self, file, items):
        path, running, ends = str(ROOT / file), {}, Counter()
        reached = self._coverage.get_data().contexts_by_lineno(path)
        own = ["^$", re.escape(TESTS[file])]
        report = io.StringIO()
        if (percent := self._coverage.report([path], show_missing=True, contexts=own, file=report)) < 100:
            self.failures += 1
            print(report.getvalue())
        self._coverage.get_data().set_query_contexts(None)
        functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        functions = [each for each in functions if each.__code__.co_filename == path and "<" not in each.__qualname__]
        items = sorted(items, key=self._seconds.get)
        if os.waitpid(self._fork(path, functions, self._sources[file], items), 0)[1]:
            pytest.exit(f"{TESTS[file]} fails when it runs again without a mutation", 1)

        def wait():
            pid, status = os.wait()
            line, change = running.pop(pid)
            end = {0: "survived", -signal.SIGALRM: "hung"}.get(os.waitstatus_to_exitcode(status), "failed a test")
            ends[end] += 1
            if end != "failed a test":
                print(f"{file}:{line}: {end}: {change}", flush=True)

        for lines, change, mutated in mutants(self._sources[file]):
            if len(running) == JOBS:
                wait()
            tests = [item for item in items if any(item.nodeid in reached.get(line, ()) for line in lines)]
            running[self._fork(path, functions, mutated, tests)] = lines[0], change
        while running:
            wait()
        self.failures += ends["survived"]
        print(f"{file}: {percent:.4g}% covered, {ends.total()} mutants, {ends['survived']} survived", flush=True)

    def _fork(self, path, functions, source, items):
        """The process exits with 0 only if every test passes."""
        if pid := os.fork():
            return pid
        try:
            self._in_mutant = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            codes = code_by_name(compile(source, path, "exec"))
            for function in functions:
                function.__code__ = codes[function.__code__.co_qualname]
            for item in items:
                signal.alarm(10 + round(10 * self._seconds[item]))
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        finally:
            os._exit(0)  # Also after an error in this harness, which must not pass for a failed test.


def main():
    files = sys.argv[1:] or list(TESTS)
    if unknown := set(files) - set(TESTS):
        return f"{', '.join(unknown)}: not mutated; choose from {', '.join(TESTS)}"
    os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", OPENBLAS_NUM_THREADS="1")
    mutation, paths = Mutation(files), {str(ROOT / TESTS[file]) for file in files}
    status = pytest.main(["-q", "-s", "-p", "no:cacheprovider", "-k", QUICK, *sorted(paths)], [mutation])
    return int(bool(status or mutation.failures))


if __name__ == "__main__":
    sys.exit(main())
