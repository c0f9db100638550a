// One source: its picture, and the state of each of its nodes.

import { byId, element, whileVisible } from "./dom.js";
import { Sketch } from "./sketch.js";

const TROUBLES = { down: "The camera is down", failed: "The source has failed" };

export class Camera {
  constructor(name) {
    this.name = name;
    this.card = byId("camera").content.firstElementChild.cloneNode(true);
    this.part("h2").textContent = name;
    this.sketch = new Sketch(this.card, name);
    byId("cameras").append(this.card);
    whileVisible(() => this.card.isConnected, () => this.nextPicture());
  }

  part(selector) {
    return this.card.querySelector(selector);
  }

  async nextPicture() {
    const image = this.part("img");
    const width = Math.round(this.part(".view").clientWidth * Math.min(devicePixelRatio, 1.5));
    const query = new URLSearchParams({ source: this.name, width, after: this.frame ?? "" });
    const answer = await fetch(`snapshot?${query}`, { signal: AbortSignal.timeout(20000) });
    if (answer.status === 204) return;
    if (!answer.ok) throw new Error(answer.statusText);
    const before = image.src;
    image.src = URL.createObjectURL(await answer.blob());
    URL.revokeObjectURL(before);
    this.frame = answer.headers.get("X-Frame");
    await image.decode();
    this.part(".view").style.maxWidth = `${(68 * image.naturalWidth) / image.naturalHeight}vh`;
  }

  show(health, states) {
    const trouble = TROUBLES[health.state] ?? (health.stalled ? "The camera has stalled" : null);
    const age = health.last_frame_age_s;
    const since = age === null ? "as they were saved" : `from ${new Date(Date.now() - age * 1000).toLocaleString()}`;
    this.card.classList.toggle("stale", Boolean(trouble));
    this.part(".rate").textContent = health.state === "running" ? `${health.fps} fps` : health.state;
    this.part(".notice").textContent = trouble ?? (health.processed ? "" : "No picture yet");
    this.part(".age").textContent = trouble && states.length ? `These figures are ${since}.` : "";
    const rules = states.filter(({ state }) => "active" in state);
    const others = states.filter((each) => !rules.includes(each));
    this.part(".rules").replaceChildren(...rules.map(({ node, state }) => (
      element("li", state.active ? "badge raised" : "badge good", `${node}: ${state.active ? "raised" : "clear"}`)
    )));
    this.part(".counts").replaceChildren(...others.map(tile));
    this.part(".zero").hidden = !others.some(({ state }) => state.counts?.in + state.counts?.out === 0);
  }
}

function tile({ node, state }) {
  const classes = Object.entries(state.by_class ?? {});
  const made = (figure, ...details) => element(
    "div", "", element("dt", "", node), element("dd", "", figure), element("dd", "dim", ...details),
  );
  if (state.counts) {
    const rows = classes.map(([label, counts]) => [label, counts.in, counts.out]);
    const withheld = state.withheld ? `${state.withheld} more withheld as doubtful` : "";
    return made(`${state.counts.in}\u00a0in, ${state.counts.out}\u00a0out`, table(["class", "in", "out"], rows), withheld);
  }
  if ("count" in state) return made(`${state.count} now`, table(["class", "now"], classes));
  const words = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? "unknown").replaceAll('"', ""));
  return made(Object.values(state).map(words).join(", "));
}

function table(heads, rows) {
  const line = (tag, cells) => element("tr", "", ...cells.map((each) => element(tag, "", String(each))));
  return rows.length ? element("table", "", line("th", heads), ...rows.map((cells) => line("td", cells))) : "";
}
