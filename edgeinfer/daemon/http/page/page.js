// The page as a whole: health, and which cameras there are.

import { Camera } from "./camera.js";
import { startChart } from "./chart.js";
import { byId, element, row, sleep, whileVisible } from "./dom.js";
import { showEvents } from "./events.js";

const cameras = new Map();
let answeredAt;

function showVerdict(text, isGood) {
  byId("verdict").textContent = text;
  byId("verdict").classList.toggle("good", isGood);
}

// The list is left alone while it is the same, so that its text can be selected and copied.
function showProblems(problems) {
  const list = byId("problems");
  while (list.children.length > problems.length) list.lastChild.remove();
  problems.forEach((problem, n) => {
    const item = list.children[n] ?? list.appendChild(element("li", ""));
    if (item.textContent !== problem) item.textContent = problem;
  });
}

function showNoAnswer(verdict, problem) {
  showVerdict(verdict, false);
  showProblems([answeredAt ? `${problem} What is shown below is from ${answeredAt.toLocaleString()}.` : problem]);
  document.body.classList.add("stale");
  for (const camera of cameras.values()) {
    camera.part(".notice").textContent = "No connection";
    camera.part(".rate").textContent = "";
  }
}

const REFUSALS = {
  401: ["needs the token", "The token has changed. Reload this page to enter the new one."],
  403: ["refused", "This name is no longer known to the daemon. Add it to http.hosts in the config."],
  503: ["not answering", "The daemon is too busy to answer, or is stuck. Run edgeinfer status on the device."],
};
const UNREACHABLE = ["unreachable", "The daemon can't be reached."];

function show({ health, states, events, trackers, detectors, names, indent, has_history: hasHistory }) {
  answeredAt = new Date();
  document.body.classList.remove("stale");
  byId("history").hidden = !hasHistory;
  document.title = `${health.device_id} \u00b7 edgeinfer`;
  byId("device").textContent = health.device_id;
  showVerdict(health.ok ? "healthy" : health.problems.length > 1 ? `${health.problems.length} problems` : "needs attention", health.ok);
  showProblems(health.problems);
  for (const [name, camera] of cameras) {
    if (!Object.hasOwn(health.sources, name)) {
      camera.card.remove();
      cameras.delete(name);
    }
  }
  for (const [name, source] of Object.entries(health.sources)) {
    if (!cameras.has(name)) cameras.set(name, new Camera(name));
    const [tracker, detector] = [trackers, detectors].map((nodes) => nodes.find((each) => each.source === name)?.node);
    cameras.get(name).sketch.learn({ tracker, detector, names, indent });
    cameras.get(name).show(source, states.filter((each) => each.source === name));
  }
  showEvents(events);
  byId("models").replaceChildren(...Object.entries(health.models).map(([name, model]) => row(
    `${name}: ${model.family} at ${model.input_size}`,
    `${model.backend}, ${model.device}, ${model.precision}${model.latency_ms ? ` \u00b7 ${model.latency_ms} ms` : ""}`,
  )));
  byId("sinks").replaceChildren(...Object.entries(health.sinks).map(([name, sink]) => row(
    `${name}: ${sink.state}`,
    `${sink.delivered} delivered, ${sink.queued} queued, ${sink.dropped} dropped`,
  )));
}

whileVisible(() => true, async () => {
  try {
    const answer = await fetch("overview", { signal: AbortSignal.timeout(5000) });
    if (answer.ok) show(await answer.json());
    else showNoAnswer(...(REFUSALS[answer.status] ?? UNREACHABLE));
  } catch {
    showNoAnswer(...UNREACHABLE);
  }
  await sleep(700);
});
startChart();
