// The latest events, with their pictures and clips.

import { byId, element, row } from "./dom.js";

const rows = new Map();

// A row stays once it is made, so that its picture is fetched once and the keyboard's focus isn't lost.
export function showEvents(events) {
  const list = byId("events");
  const key = (event) => `${event.id} ${event.has_picture}`;
  const present = new Set(events.map(key));
  for (const [id, item] of rows) {
    if (!present.has(id)) {
      item.remove();
      rows.delete(id);
    }
  }
  let older = null;
  for (const event of events) {
    if (!rows.has(key(event))) rows.set(key(event), list.insertBefore(eventRow(event), older));
    older = rows.get(key(event));
  }
}

function eventRow(event) {
  const item = row(words(event), `${new Date(event.time).toLocaleString()} \u00b7 ${event.source} \u00b7 ${event.node}`);
  const query = new URLSearchParams({ event: event.id });
  item.classList.toggle("raised", event.type === "raised");
  if (event.has_picture) {
    const picture = () => Object.assign(element("img", ""), { src: `picture?${query}`, alt: `Picture: ${words(event)}`, loading: "lazy" });
    item.prepend(Object.assign(element("button", "thumb", picture()), { onclick: () => present(picture()) }));
  }
  if (event.clip) {
    const video = () => Object.assign(element("video", ""), { src: `clip?${query}`, controls: true, autoplay: true, muted: true, playsInline: true });
    const save = Object.assign(element("a", "", "Save"), { href: `clip?${query}`, download: event.clip.split("/").at(-1) });
    item.append(Object.assign(element("button", "play", "Play the clip"), { onclick: () => present(video()) }), " ", save);
  }
  return item;
}

function present(media) {
  const viewer = byId("viewer");
  const place = viewer.querySelector("div");
  media.onerror = () => place.replaceChildren("It isn't written yet, has been deleted, or this browser can't play it. Save it instead.");
  viewer.onclose = () => place.replaceChildren();
  place.replaceChildren(media);
  viewer.showModal();
}

function words(event) {
  const speed = event.speed_kmh === undefined ? "" : ` at ${Math.round(event.speed_kmh)} km/h`;
  const who = event.label === undefined ? "" : `${event.label} #${event.track_id}${speed}`;
  if (event.type === "raised" || event.type === "cleared") {
    const facts = who || (typeof event.value === "boolean" ? "" : String(event.value ?? ""));
    return `${event.message ?? `${event.node} ${event.type}`}${facts && `: ${facts}`}`;
  }
  const what = { crossed: `crossed ${event.direction}`, changed: `${event.from} \u2192 ${event.to}`, read: `read ${event.text}` }[event.type] ?? event.type;
  const stay = event.dwell_s === undefined ? "" : ` after ${event.dwell_s.toFixed(1)} s`;
  return `${who} ${what}${stay}`.trim();
}
