const [model, key, file, status, drawn, record] = ["model", "key", "file", "status", "drawn", "record"].map((id) =>
  document.getElementById(id),
);
let picture = null;
let latest = 0;

async function ask(address, body) {
  // A header can hold only bytes.
  const bearer = String.fromCharCode(...new TextEncoder().encode(key.value));
  const headers = bearer ? { Authorization: `Bearer ${bearer}` } : {};
  const answer = await fetch(address, { method: body ? "POST" : "GET", headers, body });
  if (answer.status === 401) key.hidden = false;
  if (answer.ok) return answer;
  throw new Error(answer.status === 401 ? "Enter the server's key." : (await answer.json()).error);
}

function say(text, failed = false) {
  status.textContent = text;
  status.classList.toggle("failed", failed);
}

async function update() {
  const turn = ++latest;
  try {
    if (!model.length) {
      const { models } = await (await ask("models")).json();
      model.replaceChildren(...models.map((each) => new Option(`${each.name} (${each.kind})`, each.name)));
      model.hidden = false;
    }
    if (!picture) return say("");
    say("Working…");
    const query = `?model=${encodeURIComponent(model.value)}`;
    const answer = await (await ask(`predict${query}`, picture)).json();
    const image = await (await ask(`draw${query}`, picture)).blob();
    if (turn !== latest) return;
    URL.revokeObjectURL(drawn.src);
    drawn.src = URL.createObjectURL(image);
    record.textContent = JSON.stringify(answer, null, 2);
    drawn.hidden = record.parentElement.hidden = false;
    say(`${picture.name}: ${answer.width} x ${answer.height}, in ${answer.latency_ms} ms`);
  } catch (error) {
    if (turn !== latest) return;
    drawn.hidden = record.parentElement.hidden = true;
    say(error.message, true);
  }
}

function take(files) {
  if (!files.length) return;
  picture = files[0];
  update();
}

file.addEventListener("change", () => take(file.files));
addEventListener("paste", (event) => take(event.clipboardData.files));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  take(event.dataTransfer.files);
});
for (const each of [model, key]) each.addEventListener("change", update);
update();
