// Draws a `Chart` of charts.py with Chart.js.
import "../charts/Chart.bundle.js";
import { SERIES, colour } from "./palette.js";

const { Chart } = globalThis;
const MARKERS = ["circle", "rect", "triangle", "rectRot", "crossRot", "star"];
const MOST_MARKERS = 40;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const drawn = new Map();

document.addEventListener("theme", () => [...drawn.keys()].forEach(start));

export function start(frame) {
  for (const [other, chart] of drawn) {
    if (other === frame || !other.isConnected) {
      chart.destroy();
      drawn.delete(other);
    }
  }
  if (!frame.isConnected) return;
  const { fontFamily, fontSize } = getComputedStyle(frame);
  Object.assign(Chart.defaults.font, { family: fontFamily, size: 0.82 * parseFloat(fontSize) });
  Chart.defaults.color = colour("muted");
  const { series, log } = JSON.parse(frame.dataset.chart);
  const datasets = series.flatMap(datasetsOf);
  const config = { type: "line", data: { datasets }, options: options(frame.dataset.y, log) };
  drawn.set(frame, new Chart(frame.querySelector("canvas"), { ...config, plugins: [nameLevels] }));
}

function datasetsOf({ name, points, style }, index) {
  const unmarked = { pointRadius: 0, pointHoverRadius: 0, pointHitRadius: 0 };
  if (style === "level") {
    const dashes = { borderColor: colour("muted", 0.7), borderDash: [5, 4], borderWidth: 1 };
    return [{ level: name, data: points, ...dashes, ...unmarked }];
  }
  const tone = `c${index % SERIES}`;
  const few = points.length <= (style === "band" ? MOST_MARKERS : 1);
  const line = {
    label: name,
    data: points,
    borderColor: colour(tone),
    backgroundColor: colour(tone),
    borderWidth: points.length > 100 ? 1.25 : 2,
    borderJoinStyle: "round",
    pointStyle: MARKERS[index % SERIES],
    pointRadius: few ? 3 : 0,
    pointHoverRadius: 4,
  };
  if (style === "line") return [line];
  if (points.length === 1) {
    const [{ x, low, high }] = points; // a band needs two points, so this one gets a bar
    const bar = { borderColor: colour(tone, 0.3), borderWidth: 6, clip: false };
    return [line, { data: [{ x, y: low }, { x, y: high }], ...bar, ...unmarked }];
  }
  const edge = (key) => ({
    data: points.map((point) => ({ x: point.x, y: point[key] })),
    borderWidth: 0,
    backgroundColor: colour(tone, 0.16),
    ...unmarked,
  });
  return [line, edge("low"), { ...edge("high"), fill: "-1" }];
}

// The nearest point of a line, and never of a band's edge or of a level.
Chart.Interaction.modes.lines = (chart, event) => {
  const far = ({ element }) => Math.hypot(element.x - event.x, (element.y - event.y) / 8);
  const points = chart.data.datasets.flatMap(({ label }, datasetIndex) =>
    label ? chart.getDatasetMeta(datasetIndex).data.map((element, index) => ({ element, datasetIndex, index })) : [],
  );
  return [points.reduce((best, each) => (far(each) < far(best) ? each : best))];
};

const nameLevels = {
  id: "nameLevels",
  afterDatasetsDraw({ ctx, chartArea, data, scales }) {
    const { size, family } = Chart.defaults.font;
    ctx.save();
    Object.assign(ctx, { fillStyle: colour("muted"), font: `${size}px ${family}`, textAlign: "right" });
    const room = chartArea.width - 16;
    const labels = []; // levels that are too close to label apart share a line, if it has room
    for (const { level, data: points } of data.datasets.filter((each) => each.level)) {
      const y = Math.max(scales.y.getPixelForValue(points[0].y) - 5, size);
      const last = labels.at(-1);
      if (!last || y - last.y >= size) labels.push({ y, text: level });
      else if (ctx.measureText(`${last.text}, ${level}`).width < room) last.text += `, ${level}`;
      else labels.push({ y: last.y + size, text: level });
    }
    for (const { y, text } of labels) ctx.fillText(text, chartArea.right - 8, y, room);
    ctx.restore();
  },
};

// The axis ends with the data, which is seldom at a round number.
function dropOddEnd(ticks) {
  const gap = (n) => ticks.at(n).value - ticks.at(n - 1).value;
  if (ticks.length > 2 && gap(-1) !== gap(1)) ticks.pop();
}

// A logarithmic axis has nine ticks in each power of ten, which are too many for a wide range.
function keepPowersOfTen(scale) {
  const powers = scale.ticks.filter(({ value }) => value.toExponential(3).startsWith("1.000"));
  if (powers.length > 1) scale.ticks = powers;
}

function tickLabel(value) {
  const isTiny = value !== 0 && Math.abs(value) < 1e-4;
  return isTiny ? Number(value.toPrecision(4)).toExponential() : compact.format(value).replace("K", "k");
}

function options(unit, log) {
  const ticks = { callback: tickLabel, maxTicksLimit: 6, maxRotation: 0 };
  const axis = { type: "linear", border: { display: false } };
  const pointAt = (chart, [hit]) => hit && chart.data.datasets[hit.datasetIndex].data[hit.index];
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "lines" },
    onHover(_, hits, chart) {
      chart.canvas.style.cursor = pointAt(chart, hits)?.link ? "pointer" : "";
    },
    onClick(event, hits, chart) {
      const link = pointAt(chart, hits)?.link;
      if (link && event.native.pointerType !== "touch") location.assign(link);
    },
    scales: {
      x: {
        ...axis,
        min: 0,
        bounds: "data",
        afterBuildTicks: (scale) => dropOddEnd(scale.ticks),
        ticks,
        grid: { display: false },
        title: { display: Boolean(unit), text: "Steps" },
      },
      y: {
        ...axis,
        ...(log ? { type: "logarithmic", afterBuildTicks: keepPowersOfTen } : { grace: "6%" }),
        ticks: { ...ticks, maxTicksLimit: unit ? 9 : 6 },
        grid: { color: colour("line"), tickColor: "transparent" },
        title: { display: Boolean(unit), text: unit },
      },
    },
    plugins: {
      legend: { display: false },
      tooltip: {
        displayColors: false,
        callbacks: {
          title: ([{ raw, dataset }]) => [raw.name ?? dataset.label, `${compact.format(raw.x)} steps`],
          label: ({ raw }) => ("low" in raw ? `${raw.y} ${unit} (${raw.low} to ${raw.high})` : `${raw.y}`),
        },
      },
    },
  };
}
