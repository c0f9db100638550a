// Drawing a line or a zone, by mouse or by keyboard, and the YAML for it.

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ANCHORS = { bottom: "the middle of a box's bottom edge", center: "the centre of a box" };

// Text in double quotes is YAML too. The config would take ${...} for a variable.
const quoted = (text) => (/^[a-z][\w-]*$/i.test(text) ? text : JSON.stringify(text).replaceAll("${", () => "$${"));
const snap = (share) => (share < 0.015 ? 0 : share > 0.985 ? 1 : Number(share.toFixed(3)));
const turn = ([x1, y1], [x2, y2], [x, y]) => (x2 - x1) * (y - y1) - (y2 - y1) * (x - x1);

export class Sketch {
  constructor(card, source) {
    Object.assign(this, { card, source, points: [], cursor: [0.5, 0.5] });
    this.graph = { names: [], indent: 2 };
    const surface = this.part("svg");
    surface.onclick = ({ clientX, clientY }) => {
      const box = surface.getBoundingClientRect();
      this.add([(clientX - box.left) / box.width, (clientY - box.top) / box.height]);
    };
    surface.onkeydown = (press) => this.press(press);
    this.part(".name").oninput = this.part(".anchor").onchange = () => this.show();
    this.part(".undo").onclick = () => this.set(this.points.slice(0, -1));
    this.part(".clear").onclick = () => this.set([]);
    this.part(".copy").onclick = () => {
      getSelection().selectAllChildren(this.part("pre"));
      document.execCommand("copy"); // navigator.clipboard needs HTTPS.
    };
    this.moveCursor([0, 0]);
  }

  part(selector) {
    return this.card.querySelector(selector);
  }

  // Once it has been pasted, its name is taken, and a new one is offered.
  learn(graph) {
    const hasChanged = JSON.stringify(graph) !== JSON.stringify(this.graph);
    this.graph = graph;
    if (hasChanged) this.show();
  }

  press(press) {
    if (STEPS[press.key]) this.moveCursor(STEPS[press.key].map((each) => each * (press.shiftKey ? 0.005 : 0.05)));
    else if (press.key === "Enter" || press.key === " ") this.add(this.cursor);
    else if (press.key === "Backspace") this.set(this.points.slice(0, -1));
    else if (press.key === "Escape") this.set([]);
    else return;
    press.preventDefault();
  }

  moveCursor(step) {
    const [x, y] = (this.cursor = this.cursor.map((each, axis) => Math.min(Math.max(each + step[axis], 0), 1)));
    this.part(".cursor").setAttribute("d", `M${x} 0V1M0 ${y}H1`);
  }

  add(place) {
    const point = place.map(snap);
    if (!this.points.some((each) => String(each) === String(point))) this.set([...this.points, point]);
  }

  set(points) {
    this.points = points;
    this.part("polygon").setAttribute("points", points.join(" "));
    this.part(".dots").setAttribute("d", points.map(([x, y]) => `M${x} ${y}h0`).join(""));
    this.part(".sketch").hidden = !points.length;
    this.show();
  }

  show() {
    const type = this.points.length > 2 ? "zone" : "line";
    const name = this.part(".name").value.trim() || this.freeName(type);
    const fault = this.fault(name);
    const anchor = this.part(".anchor").value;
    this.part(".name").placeholder = this.freeName(type);
    this.part("pre").textContent = fault ? "" : this.yaml(type, name, anchor);
    this.part("pre").hidden = this.part(".copy").disabled = Boolean(fault);
    this.part(".advice").textContent = fault ?? [
      this.graph.indent ? "Paste it under graph: in the config, and reload." : "Paste it inside the braces of graph, with a comma between nodes, and reload.",
      type === "line" ? `In is ${inward(...this.points)}.` : "",
      `It tests ${ANCHORS[anchor]}${anchor === "bottom" ? ", so draw it on the ground" : ""}.`,
    ].join(" ");
  }

  fault(name) {
    const { points, graph } = this;
    if (points.length < 2) return "Now add a second point.";
    if (!(graph.tracker || graph.detector)) return "Lines and zones need a detector, and this source has none.";
    if (graph.names.includes(name)) return `The config has a ${name} already. Choose another name.`;
    if (points.length === 2) return null;
    const sides = points.map((point, n) => [point, points[(n + 1) % points.length]]);
    const straddles = ([a, b], [c, d]) => Math.sign(turn(a, b, c)) !== Math.sign(turn(a, b, d));
    const crosses = (one, n) => sides.slice(n + 2, n ? undefined : -1).some((other) => straddles(one, other) && straddles(other, one));
    if (sides.some(crosses)) return "This zone crosses itself. Undo, and go round its corners in order.";
    const area = sides.reduce((sum, side) => sum + turn(points[0], ...side), 0);
    return Math.abs(area) < 1e-6 ? "This zone has no area. Add a corner off the line." : null;
  }

  yaml(type, name, anchor) {
    const { tracker, detector, indent } = this.graph;
    const input = tracker ?? this.freeName("tracks", name);
    const sources = `sources: [${quoted(this.source)}]`;
    const points = this.points.map(([x, y]) => `[${x}, ${y}]`).join(", ");
    const tested = anchor === "bottom" ? "" : `anchor: ${anchor}, `;
    const lines = [`${quoted(name)}: {type: ${type}, input: ${quoted(input)}, ${sources}, ${tested}points: [${points}]}`];
    if (!tracker) lines.unshift(`${input}: {type: track, input: ${quoted(detector)}, ${sources}}`);
    return lines.map((line) => " ".repeat(indent ?? 2) + line).join("\n");
  }

  freeName(stem, taken) {
    for (let n = 1; ; n += 1) {
      if (![...this.graph.names, taken].includes(`${stem}-${n}`)) return `${stem}-${n}`;
    }
  }
}

function inward([x1, y1], [x2, y2]) {
  if (Math.abs(y2 - y1) >= Math.abs(x2 - x1)) return y2 > y1 ? "to the right" : "to the left";
  return x2 > x1 ? "upward" : "downward";
}
