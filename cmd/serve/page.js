// Text from the user or the server reaches the page only as text nodes and attribute values, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
let pending = null;
let languages = []; // as /languages lists them
let listedModel = null; // whose they are

function say(message, isWrong = false) {
  byId("status").textContent = message;
  byId("status").classList.toggle("wrong", isWrong);
}

async function send(path, options = {}) {
  const token = byId("token").value.trim();
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) {
    byId("token-field").hidden = false;
    byId("token").focus();
    throw new Error(token ? "That token is wrong." : "This server needs its token.");
  }
  if (response.status === 503) {
    throw new Error(`The server is busy. Try again in ${response.headers.get("Retry-After") ?? "a few"} s.`);
  }
  if (!response.ok) {
    const body = await response.json().catch(() => ({}));
    throw new Error(body.error ?? `The server answered ${response.status}.`);
  }
  return response;
}

const call = async (path, options) => (await send(path, options)).json();

async function listModels() {
  const nameOf = (model) => model.name ?? model.models.map((path) => path.split("/").pop()).join(" + ");
  const models = await call("models");
  const isShared = (name) => models.filter((model) => nameOf(model) === name).length > 1;
  const labelOf = (model) => (isShared(nameOf(model)) ? `${nameOf(model)} (${model.model_id})` : nameOf(model));
  byId("model").replaceChildren(...models.map((model) => new Option(labelOf(model), model.model_id)));
  await listLanguages();
}

// It selects the first of the `wanted` codes that it offers.
function offer(select, offered, wanted) {
  offered.sort((a, b) => a.name.localeCompare(b.name));
  select.replaceChildren(...offered.map(({ name, code }) => new Option(name, code)));
  select.value = wanted.find((code) => offered.some((one) => one.code === code)) ?? offered[0]?.code;
  byId(`${select.id}-field`).hidden = offered.length === 0;
}

function listTargets(wanted) {
  const targets = languages.find(({ code }) => code === byId("from").value)?.targets ?? [];
  offer(byId("into"), languages.filter(({ code }) => targets.includes(code)), [byId("into").value, wanted]);
}

async function listLanguages() {
  const id = byId("model").value;
  const [listed, { language }] = await Promise.all([call(`languages?id=${id}`), call(`frontend/settings?id=${id}`)]);
  if (id === byId("model").value) {
    languages = listed;
    listedModel = id;
    offer(byId("from"), listed.filter(({ targets }) => targets.length), [byId("from").value, language?.source.code]);
    listTargets(language?.target.code);
  }
}

function readGlossary() {
  const lines = byId("glossary").value.split("\n");
  const entries = lines.map((line) => line.split(line.includes("\t") ? "\t" : "=").map((cell) => cell.trim()));
  const wrong = entries.findIndex((cells) => cells.some(Boolean) && (cells.length !== 2 || !cells.every(Boolean)));
  if (wrong >= 0) {
    byId("glossary").parentElement.open = true;
    throw new Error(`Line ${wrong + 1} of the glossary is not of the form term = translation.`);
  }
  return Object.fromEntries(entries.filter((cells) => cells[0]).reverse()); // a term's first line counts
}

// The query that names the model and its languages.
async function choices() {
  if (!byId("model").value) {
    await listModels();
  } else if (byId("model").value !== listedModel) {
    await listLanguages();
  }
  return new URLSearchParams({ id: byId("model").value, src_lang: byId("from").value, tgt_lang: byId("into").value });
}

function nodeOf(run) {
  if (!run.mark) {
    return run.text;
  }
  const mark = document.createElement("mark");
  mark.className = run.mark;
  mark.textContent = run.text;
  mark.title = run.mark === "copied" ? "Copied from the text" : `From the ${run.mark}: ${run.source ?? run.text}`;
  return mark;
}

const REASONS = {
  unreadable: "the model cannot read some of the text",
  fallback: "a number, a term or protected text was forced in",
  loop: "a repetition was cut out",
  cut_off: "it ends at the length limit",
  length: "it is much shorter or longer than the text",
  untranslated: "part of it is not translated",
  low_confidence: "the model is unsure",
};

// The style sheet shows the note, which keeps it out of the text that is copied.
function show({ paragraphs, reviews }) {
  const fragment = document.createDocumentFragment();
  for (const [index, runs] of paragraphs.entries()) {
    const paragraph = fragment.appendChild(document.createElement("p"));
    paragraph.dir = "auto";
    runs.forEach((run) => paragraph.append(nodeOf(run)));
    if (reviews[index]) {
      paragraph.dataset.review = `Check this: ${reviews[index].reasons.map((reason) => REASONS[reason]).join("; ")}.`;
    }
  }
  byId("output").replaceChildren(fragment);
  byId("copy").disabled = paragraphs.length === 0;
  for (const kind of ["copied", "dictionary", "glossary"]) {
    byId(`legend-${kind}`).hidden = !byId("output").querySelector(`.${kind}`);
  }
}

// A newer request hangs up on the one before, which frees its slots in the server.
async function translate() {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  const began = performance.now();
  byId("output").setAttribute("aria-busy", "true");
  say("Translating…");
  try {
    const body = JSON.stringify({ text: byId("source").value, glossary: readGlossary() });
    const reply = await call(`paragraphs?${await choices()}`, { method: "POST", body, signal });
    signal.throwIfAborted();
    show(reply);
    say(`Done in ${((performance.now() - began) / 1000).toFixed(2)} s`);
  } catch (error) {
    if (signal.aborted) {
      return;
    }
    say(error.message, true);
  }
  byId("output").setAttribute("aria-busy", "false");
}

// A file does not hang up on the text, nor the text on a file, which may take many minutes.
async function translateFile(file) {
  say(`Translating ${file.name}…`);
  try {
    const body = new FormData();
    body.append("glossary", JSON.stringify(readGlossary()));
    body.append("file", file);
    const response = await send(`document?${await choices()}`, { method: "POST", body });
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([await response.blob()], { type: "application/octet-stream" }));
    link.download = link.textContent = file.name.replace(/\.[^.]*$/, ".translated$&");
    const doubtful = Number(response.headers.get("Review-Count"));
    say(doubtful > 0 ? `Done, with ${doubtful} ${doubtful > 1 ? "paragraphs" : "paragraph"} to check: ` : "Done: ");
    byId("status").append(link);
    link.click();
  } catch (error) {
    say(error.message, true);
  }
}

function dragFiles(event) {
  if (event.dataTransfer.types.includes("Files")) {
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop" && event.dataTransfer.files.length > 0) {
      translateFile(event.dataTransfer.files[0]);
    }
  }
}

// Browsers keep the clipboard from a page that came over plain HTTP from another machine.
async function copy() {
  try {
    await navigator.clipboard.writeText([...byId("output").children].map((p) => p.textContent).join("\n"));
    say("Copied");
  } catch {
    getSelection().selectAllChildren(byId("output"));
    say("Selected, for you to copy");
  }
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  translate();
});
byId("form").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    translate();
  }
});
byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", (event) => {
  [...event.target.files].forEach(translateFile);
  event.target.value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, dragFiles);
}
const translateAgain = () => byId("source").value && translate();
byId("model").addEventListener("change", () => {
  if (byId("source").value) {
    translate();
  } else {
    listLanguages().catch((error) => say(error.message, true));
  }
});
byId("from").addEventListener("change", () => {
  listTargets();
  translateAgain();
});
byId("into").addEventListener("change", translateAgain);
byId("copy").addEventListener("click", copy);
listModels().catch((error) => say(error.message, true));
