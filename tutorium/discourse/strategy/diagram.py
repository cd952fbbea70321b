"""A strategy model's states, in words and as an SVG diagram."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from tutorium.discourse.labels import one_line
from tutorium.discourse.strategy.model import StrategyModel

LIKELY = 0.15  # the least probability of a transition that is shown
SHOWN = 3  # observations and transitions listed for a state
MOST_BOXES = 14
BOX, ROW, GAP, SIDE, LINE = 560, 92, 14, 130, 17  # pixels
INK, PAPER, ARROW = "#1f2937", "#f1f5f9", "#2563eb"


@dataclass(frozen=True)
class State:
    name: str
    share: float
    observations: dict[str, float]  # the likeliest
    onward: dict[str, float]  # the likeliest next states, by name


def describe_states(model: StrategyModel) -> dict[str, list[State]]:
    """The states under a title. A hierarchical model has its subtasks, and then the states within each."""
    observations = [" → ".join(seen) for seen in model.alphabet.index]
    shares, transitions, emissions = map(np.array, (model.shares, model.transitions, model.emissions))
    if not model.hierarchical:
        title = "Markov model" if model.kind == "markov" else "Hidden Markov model"
        return {title: _states(shares, transitions, emissions, observations)}
    names = list(dict.fromkeys(model.subtasks))
    members = np.equal.outer(names, model.subtasks)  # [subtasks, states]
    weights = members * shares / (members @ shares)[:, None]
    between = weights @ transitions @ members.T * (1 - np.eye(len(names)))
    between /= between.sum(1, keepdims=True).clip(1e-12)
    titles = [f"{model.settings.subtask} {name}" for name in names]
    panels = {"Subtasks": _states(members @ shares, between, weights @ emissions, observations, titles)}
    for title, inside, weight in zip(titles, members, weights, strict=True):
        inner = transitions[inside][:, inside]
        panels[f"Within {title}"] = _states(weight[inside], inner, emissions[inside], observations)
    return panels


def draw_strategy(model: StrategyModel) -> str:
    """A box for each state. Arrows to later boxes run on the right, and those to earlier ones on the left."""
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "font-family": "sans-serif"})
    _add(svg, "title").text = f"Tutoring strategy model of {one_line(model.settings.label)}"
    _add(svg, "rect", width="100%", height="100%", fill="white")
    top = 0
    for title, states in describe_states(model).items():
        commonest = sorted(states, key=lambda state: -state.share)[:MOST_BOXES]
        shown = [state for state in states if state in commonest]
        if len(shown) < len(states):
            title += f" (the {len(shown)} commonest of {len(states)})"
        _write(svg, SIDE, top + 28, title, font_size=16, font_weight="bold")
        tops = {state.name: top + 42 + at * (ROW + GAP) for at, state in enumerate(shown)}
        for state in shown:
            _box(svg, state, tops[state.name])
            for name, chance in state.onward.items():
                if name in tops:
                    _arrow(svg, tops[state.name], tops[name], chance)
        top += 42 + len(shown) * (ROW + GAP)
    svg.attrib |= {"viewBox": f"0 0 {BOX + 2 * SIDE} {top}", "width": str(BOX + 2 * SIDE)}
    return tostring(svg, encoding="unicode")


def _states(
    shares: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    observations: list[str],
    names: list[str] | None = None,
) -> list[State]:
    """Without names, states are numbered from the commonest."""
    order = np.arange(len(shares)) if names else np.argsort(-shares, kind="stable")
    names = names or [f"state {rank + 1}" for rank in np.argsort(order)]
    return [
        State(
            names[at],
            float(shares[at]),
            _top(observations, emissions[at], 0.05),
            _top(names, transitions[at], LIKELY),
        )
        for at in order
    ]


def _top(names: list[str], chances: np.ndarray, least: float) -> dict[str, float]:
    return {names[at]: float(chances[at]) for at in np.argsort(-chances)[:SHOWN] if chances[at] >= least}


def _box(svg: Element, state: State, top: int) -> None:
    _add(svg, "rect", x=SIDE, y=top, width=BOX, height=ROW, rx=8, fill=PAPER, stroke="#94a3b8")
    onward = ", ".join(f"{name} ({chance:.0%})" for name, chance in state.onward.items())
    _write(svg, SIDE + 12, top + 22, f"{state.name} ({state.share:.0%})", font_weight="bold")
    _write(svg, SIDE + BOX - 12, top + 22, onward and f"then {onward}", fill=ARROW, text_anchor="end")
    for at, (seen, chance) in enumerate(state.observations.items()):
        _write(svg, SIDE + 44, top + 44 + at * LINE, f"{chance:.0%}", text_anchor="end")
        _write(svg, SIDE + 52, top + 44 + at * LINE, seen)


def _arrow(svg: Element, source: int, target: int, chance: float) -> None:
    edge, outward = (SIDE + BOX, 1) if target >= source else (SIDE, -1)
    start, end = source + ROW * 0.7, target + ROW * 0.3
    bulge = edge + outward * min(SIDE + 20, 40 + abs(target - source) / 8)
    base = edge + outward * 10
    curve = f"M{edge},{start} C{bulge},{start} {bulge},{end} {base},{end}"
    _add(
        svg, "path", d=curve, fill="none", stroke=ARROW, stroke_opacity=0.6, stroke_width=f"{5 * chance:.1f}"
    )
    _add(svg, "path", d=f"M{edge},{end} L{base},{end - 5} L{base},{end + 5} Z", fill=ARROW)


def _write(svg: Element, x: int, y: int, text: str, **style: object) -> None:
    line = _add(svg, "text", **{"x": x, "y": y, "font_size": 12, "fill": INK} | style)
    line.text = one_line(text, 84)


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})
