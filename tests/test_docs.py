import re
from pathlib import Path

import pytest

from assets.rig_file import load_rig
from twin.app.options import RunOptions
from twin.app.runner import run

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_env_examples_move_the_arm():
    for code in blocks("env.md", "python"):
        names = {}
        exec(code, names)
        start, _ = names["gymnasium"].make("envs:RM75-v0").reset()
        assert not names["truncated"]
        assert abs(names["observation"][1] - start[1]) > 0.01


def test_the_example_rig_runs_the_example_scenario():
    Path("site.yaml").write_text(blocks("rig.md", "yaml")[0])
    Path("steps.yaml").write_text(blocks("running.md", "yaml")[0])
    summary = run(RunOptions(scenario="steps.yaml"), load_rig("site.yaml"))
    assert (summary.exit_code, summary.stops[0].reason) == (0, "stale input")


@pytest.mark.parametrize("page", ["checklist.md", "checklist.zh.md"])
@pytest.mark.parametrize("rig", ["default", "torso", "rm65"])
def test_the_checklist_has_the_start_poses_that_users_jog_to(page, rig):
    cells = [", ".join(f"{angle:g}" for angle in arm.start_deg) for arm in load_rig(rig).arms.values()]
    assert f"| {' | '.join(cells)} |" in (ROOT / "docs" / page).read_text()


def test_the_guides_rig_runs():
    Path("rig.yaml").write_text(blocks("guide.zh.md", "yaml")[0])
    assert run(RunOptions(scenario="reach_hold")).exit_code == 0
