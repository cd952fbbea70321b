"""Running several tutors on the same groups."""

from typing import Any

from tutorium.agents.cast import Cast
from tutorium.datasets.rooms import read_rooms
from tutorium.evaluation.comparison import Comparison, compare_rooms
from tutorium.evaluation.comparison_settings import CompareSettings
from tutorium.files import StrPath
from tutorium.progress import note
from tutorium.simulation.arms import Tutors, open_arms
from tutorium.simulation.runner import run_job
from tutorium.simulation.simulate import Seating
from tutorium.simulation.trial import Trial, open_judge, start_of

USUAL_ARMS = ("silent", "placebo", "tutor")


def compare(
    out: StrPath, *, config: StrPath | None = None, overwrite: bool = False, **options: Any
) -> Comparison:
    """Run each of `arms` on the same groups into the file `out`, or finish it. The first is the baseline.

    The options are the fields of `CompareSettings`.
    """
    settings = CompareSettings.of(config, **options)
    given = ["silent"] * (len(settings.arms) == 1) + list(settings.arms or USUAL_ARMS)
    starts = list(Seating.read(settings).rooms())
    names: list[str] = []

    async def open_trial(cast: Cast) -> Trial:
        tutors = Tutors(cast)
        arms = await open_arms(given, tutors)
        names.extend(arm.name for arm in arms)
        judge = await open_judge(tutors, settings.judge)
        return Trial("compare", starts, arms, await cast.students(), judge, settings)

    note(str(run_job(open_trial, settings, out, overwrite)))
    ids = {start.id for start in starts}
    comparison = compare_rooms((room for room in read_rooms(out) if start_of(room) in ids), names)
    comparison.left_out = len(starts) - comparison.rooms
    return comparison
