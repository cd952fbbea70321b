import { messageRow } from "../static/chat.js";
import { useCodebook } from "../static/codebook.js";
import { fill, h } from "../static/dom.js";

const AXIS = {
  automargin: true,
  zeroline: false,
  fixedrange: true,
  gridcolor: "var(--line)",
  linecolor: "var(--line)",
  title: { standoff: 10, font: { size: 12 } },
  ticks: "",
  autotickangles: [0, -45, -90],
  ticklabelstandoff: 4,
};
const LOOK = {
  font: { family: "Inter, Helvetica, Arial, sans-serif", size: 12, color: "var(--muted)" },
  paper_bgcolor: "var(--card)",
  plot_bgcolor: "var(--card)",
  margin: { t: 12, r: 12, b: 12, l: 12 },
  legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
  barcornerradius: 3,
  xaxis: { ...AXIS, showgrid: false, showline: true },
  yaxis: { ...AXIS, rangemode: "tozero", hoverformat: ".4~g" },
};

/** A chart's figure in our look, with its CSS colours as they are in a scheme: "light", or "light dark". */
function themed(chart, scheme) {
  const figure = JSON.parse(chart.querySelector("script").textContent);
  figure.layout.template = { layout: LOOK };
  const probe = document.body.appendChild(h("span"));
  probe.style.colorScheme = scheme;
  const resolved = JSON.parse(JSON.stringify(figure), (_, value) => {
    if (typeof value !== "string" || !/^var\(--[\w-]+\)$/.test(value)) return value;
    probe.style.color = value;
    return getComputedStyle(probe).color;
  });
  probe.remove();
  return resolved;
}

/** Saved charts are always light, as papers and most slides are. */
function save(chart) {
  const figure = themed(chart, "light");
  const filename = chart
    .querySelector("b")
    .textContent.toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, "-");
  const width = chart.matches(".wide") ? 1000 : 560;
  Plotly.downloadImage(figure, { format: "svg", filename, width, height: figure.layout.height });
}

async function drawCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    const { data, layout } = themed(chart, "light dark");
    const plot = chart.querySelector(".plot");
    plot.style.height = `${layout.height}px`;
    // Where every category is named, a narrow window scrolls instead of crushing the names.
    const named = layout.xaxis.dtick === 1 ? new Set(data.flatMap((trace) => trace.x)).size : 0;
    plot.style.minWidth = `${17 * named}px`;
    await Plotly.react(plot, data, layout, { displayModeBar: false, responsive: true });
    chart.querySelector("button").onclick = () => save(chart);
    await new Promise((resolve) => setTimeout(resolve)); // lets the page show what is drawn so far
  }
}

useCodebook(JSON.parse(document.querySelector("#codebook").textContent));
for (const transcript of document.querySelectorAll(".transcript")) {
  const room = JSON.parse(transcript.querySelector("script").textContent);
  fill(
    transcript.querySelector(".chat"),
    room.messages.map((_, at) => messageRow(room, at)),
  );
}
document.querySelector(".transcript")?.setAttribute("open", "");
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
drawCharts();
