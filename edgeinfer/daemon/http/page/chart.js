// The history as bars, stacked by class. A period that was not wholly watched is hatched.

import { byId, element, sleep, whileVisible } from "./dom.js";

const RANGES = { hour: ["minute", 60], day: ["hour", 24], week: ["hour", 168], month: ["day", 31], year: ["day", 366] };
const SUMS = ["in", "out", "raised", "entered"];
const FEWEST_BARS = 10;
const WHOLE = 0.98;
const COLORS = 12;

let rows = [];

export function startChart() {
  byId("series").onchange = draw;
  byId("range").onchange = () => load().catch(() => {});
  whileVisible(() => true, async () => {
    if (!byId("history").hidden) await load();
    await sleep(byId("history").hidden ? 300 : RANGES[byId("range").value][0] === "minute" ? 2000 : 60000);
  });
}

async function load() {
  const range = byId("range").value;
  const query = new URLSearchParams({ by: RANGES[range][0], last: RANGES[range][1] });
  byId("csv").href = `history.csv?${query}`;
  const answer = await fetch(`history?${query}`, { signal: AbortSignal.timeout(40000) });
  const text = await answer.text();
  if (range !== byId("range").value) return;
  rows = answer.ok ? text.split("\n").filter(Boolean).map((line) => JSON.parse(line)) : [];
  offerSeries();
  draw();
  if (!answer.ok) byId("summary").textContent = text;
}

const seriesOf = ({ source, node, measure }) => JSON.stringify([source, node, measure]);

function offerSeries() {
  const choice = byId("series");
  const rank = (series) => [...SUMS, JSON.parse(series)[2]].indexOf(JSON.parse(series)[2]);
  const all = [...new Set([choice.value, ...rows.map(seriesOf)].filter(Boolean))].sort().sort((a, b) => rank(a) - rank(b));
  if (String(all) === String([...choice.options].map((each) => each.value))) return;
  const chosen = choice.value || all[0];
  choice.replaceChildren(...all.map((each) => new Option(JSON.parse(each).join(" \u00b7 "), each, false, each === chosen)));
}

function draw() {
  const [source, node, measure] = JSON.parse(byId("series").value || "[]");
  const periods = new Map();
  for (const each of rows.filter((row) => row.source === source && row.node === node)) {
    if (!periods.has(each.start)) periods.set(each.start, { coverage: each.coverage, parts: [] });
    if (each.measure === measure && each.value) periods.get(each.start).parts.push(each);
  }
  const parts = [...periods.values()].flatMap((period) => period.parts);
  const labels = [...new Set(parts.map((each) => each.label))].sort();
  const sum = (some) => some.reduce((total, each) => total + each.value, 0);
  const top = Math.max(...[...periods.values()].map((period) => sum(period.parts)), 0) || 1;
  const swatch = (label, ...children) => element("span", `c${labels.indexOf(label) % COLORS}`, ...children);
  const bars = [...periods].map(([start, period]) => {
    const bar = element("div", period.coverage < WHOLE ? "gap" : "", ...period.parts.map((each) => {
      const piece = swatch(each.label);
      piece.style.height = `${(100 * each.value) / top}%`;
      return piece;
    }));
    bar.title = `${when(start)}: ${figure(sum(period.parts))}, ${Math.round(period.coverage * 100)}% watched`;
    bar.style.setProperty("--missing", `${100 * (1 - period.coverage)}%`);
    return bar;
  });
  while (bars.length < FEWEST_BARS) bars.push(element("div", ""));
  const starts = [...periods.keys()];
  byId("bars").replaceChildren(...bars);
  byId("top").textContent = figure(top);
  byId("span").textContent = starts.length ? `${when(starts[0])} to ${when(starts.at(-1))}, by the ${RANGES[byId("range").value][0]}` : "";
  byId("summary").textContent = !starts.length ? "Nothing yet" : SUMS.includes(measure) ? `${figure(sum(parts))} in all` : "";
  byId("legend").replaceChildren(
    ...labels.filter(Boolean).map((label) => element("li", "", swatch(label), label)),
    element("li", "", element("span", "gap"), "not watched"),
  );
}

const figure = (value) => String(Number(value.toFixed(2)));

// By the device's clock, as in the CSV.
const when = (start) => start.slice(0, RANGES[byId("range").value][0] === "day" ? 10 : 16).replace("T", " ");
