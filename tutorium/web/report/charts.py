"""Plotly figures as plain data. Colours are CSS variables, which the page resolves for light and dark."""

import html
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

Figure = dict[str, Any]
Series = Mapping[Any, float]  # y by x
STAGE_COLOURS = 8
COLOURS = ["var(--tutor)", "var(--stage-2)", "var(--stage-1)", "var(--stage-3)", "var(--stage-4)"]


def stage_colour(place: int) -> str:
    return f"var(--stage-{place % STAGE_COLOURS})"


def bars(
    series: Mapping[str, Series], x: str, y: str, colours: Sequence[str] = COLOURS, **layout: Any
) -> Figure:
    traces = [
        trace | {"type": "bar", "marker": {"color": colour}} for trace, colour in _traces(series, colours)
    ]
    named = any(isinstance(value, str) for trace in traces for value in trace["x"])
    figure = _figure(traces, x, y, **layout)
    if named:  # or Plotly would read "1.2" as a number
        figure["layout"]["xaxis"] |= {"type": "category", "dtick": 1}
    return figure


def level_bars(series: Mapping[str, Series], x: str) -> Figure:
    """Bars on their side, for long names."""
    figure = bars(series, x, "")
    for trace in figure["data"]:
        trace |= {"x": trace["y"], "y": trace["x"], "orientation": "h"}
    names = len({name for points in series.values() for name in points})
    layout = figure["layout"]
    layout["xaxis"] = {
        "title": layout["xaxis"]["title"],
        "showgrid": True,
        "showline": False,
        "hoverformat": ".1f",
    }
    layout["yaxis"] |= {"type": "category", "dtick": 1, "autorange": "reversed", "showgrid": False}
    layout["height"] = max(320, 80 + names * (10 + 10 * len(series)))
    return figure


def lines(
    series: Mapping[str, Series], x: str, y: str, colours: Sequence[str] = COLOURS, stacked: bool = False
) -> Figure:
    traces = []
    for trace, colour in _traces(series, colours):
        if stacked:
            trace |= {"mode": "none", "stackgroup": "all", "fillcolor": colour}
        else:
            trace |= {"mode": "lines" if len(trace["x"]) > 25 else "lines+markers", "line": {"color": colour}}
        traces.append(trace | {"type": "scatter"})
    return _figure(traces, x, y, hovermode="x unified")


def histograms(counts: Mapping[str, Counter[int]], x: str, y: str, most_bars: int = 24) -> Figure:
    """Each series in percent of its own total. The rare highest values share the last bar."""
    filled = {name: each for name, each in counts.items() if each}
    low = min(min(each) for each in filled.values())
    high = max(
        int(np.percentile(list(each), 99, weights=list(each.values()), method="inverted_cdf"))
        for each in filled.values()
    )
    width = -(-(high - low + 1) // most_bars)
    starts = range(low, high + 1, width)
    highest = max(max(each) for each in filled.values())
    ends = [min(start + width - 1, highest) for start in starts]
    names = [
        str(start) if start == end else f"{start}–{end}" for start, end in zip(starts, ends, strict=True)
    ]
    if highest > ends[-1]:
        names[-1] = f"{starts[-1]}+"
    series = {name: dict.fromkeys(names, 0.0) for name in filled}
    for name, each in filled.items():
        for value, count in each.items():
            series[name][names[(min(value, high) - low) // width]] += 100 * count / each.total()
    figure = bars(series, x, y)
    figure["layout"]["xaxis"] |= {"dtick": None, "nticks": 13 if width == 1 else 7}
    return figure


def heatmap(
    rows: Iterable[str],
    columns: Iterable[str],
    values: Sequence[Sequence[float]],
    x: str,
    y: str,
    *,
    cells: Sequence[Sequence[str]] | None = None,
    top: float | None = None,
    height: int = 320,
) -> Figure:
    """`values` are percentages, and `top` the darkest. With `cells` to write in, there is no colour bar."""
    trace = {
        "type": "heatmap",
        "x": [_plain(name).replace(" ", "<br>") for name in columns],
        "y": list(map(_plain, rows)),
        "z": values,
        "zmin": 0,
        "zmax": top or max(map(max, values)) or 1,
        "xgap": 2 if cells else 1,
        "ygap": 2 if cells else 1,
        "colorscale": [[0, "var(--wash)"], [0.3, "var(--tutor-mid)"], [1, "var(--tutor)"]],
        "showscale": not cells,
        "colorbar": {"thickness": 8, "outlinewidth": 0, "ticksuffix": "%"},
        "hovertemplate": "%{y} → %{x}: %{z:.1f}%<extra></extra>",
    }
    if cells:
        trace |= {"text": cells, "texttemplate": "%{text}"}
    figure = _figure([trace], x, y, height=height)
    axis = {"type": "category", "dtick": 1, "showgrid": False, "showline": False, "tickfont": {"size": 10.5}}
    figure["layout"]["xaxis"] |= axis
    figure["layout"]["yaxis"] |= axis | {"autorange": "reversed"}
    return figure


def _traces(series: Mapping[str, Series], colours: Sequence[str]) -> list[tuple[Figure, str]]:
    return [
        (
            {"name": _plain(name), "x": list(map(_plain, points)), "y": list(points.values())},
            colours[place % len(colours)],
        )
        for place, (name, points) in enumerate(series.items())
    ]


def _figure(traces: list[Figure], x: str, y: str, **layout: Any) -> Figure:
    axes = {"xaxis": {"title": {"text": _plain(x)}}, "yaxis": {"title": {"text": _plain(y)}}}
    return {"data": traces, "layout": {"height": 320, "showlegend": len(traces) > 1, **axes, **layout}}


def _plain(value: Any) -> Any:
    """Plotly draws some HTML tags in any text, links among them."""
    return html.escape(value, quote=False) if isinstance(value, str) else value
