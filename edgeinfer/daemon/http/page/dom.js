// Names and labels are the user's text, so all of it goes in as text nodes.

export const byId = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export const row = (text, detail) => element("li", "", text, element("span", "dim", detail));

// A tab that nobody sees asks the device for nothing.
export async function whileVisible(isWanted, step) {
  while (isWanted()) {
    if (document.hidden) await sleep(300);
    else await step().catch(() => sleep(1000));
  }
}
