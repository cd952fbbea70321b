"""The section on a run's comparisons of tutors."""

from collections import Counter
from collections.abc import Iterator

from tutorium.evaluation.arm_tables import arm_tables, flat
from tutorium.evaluation.comparison import Comparison
from tutorium.web.report.blocks import Block, Chart, Table, from_terminal
from tutorium.web.report.charts import heatmap, histograms
from tutorium.web.report.subject import Subject

CHARTED = ("Stage promotion", "Gap between")  # tables whose figures the charts show


def comparisons(subject: Subject) -> Iterator[Block]:
    for step, comparison in subject.results(".comparison.json", Comparison).items():
        for block in from_terminal(
            arm_tables(comparison, details=True, codebook=subject.codebook), wide=True
        ):
            if not (isinstance(block, Table) and block.title.startswith(CHARTED)):
                yield block
        yield from _promotions(step, comparison, subject)
        gaps = {name: Counter(arm.gaps) for name, arm in comparison.arms.items() if arm.gaps}
        if gaps:
            figure = histograms(gaps, "student messages", "% of gaps")
            yield Chart(
                f"{step}: how long each arm keeps quiet", "The gap between two interventions.", figure
            )


def _promotions(step: str, comparison: Comparison, subject: Subject) -> Iterator[Chart]:
    """The paper's heatmap for each arm, all on one scale."""
    steps = {name: flat(arm.stage_steps) for name, arm in comparison.arms.items() if arm.stage_steps}
    names = {str(id): stage.name for id, stage in subject.codebook.stage.items()}
    names |= {id: id for each in steps.values() for pair in each for id in pair if id not in names}
    top = max((100 * max(each.values()) / each.total() for each in steps.values()), default=0)
    for arm, each in steps.items():
        shares = [[100 * each[old, new] / each.total() for new in names] for old in names]
        cells = [[f"{share:.1f}" if share else "" for share in row] for row in shares]
        figure = heatmap(names.values(), names.values(), shares, "to", "from", cells=cells, top=top)
        caption = "Percent of all steps. Above the diagonal, groups move on."
        yield Chart(f"{step}: stage promotion with {arm}", caption, figure)
