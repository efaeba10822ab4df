// Sends the settings and shows the answers. It computes nothing but where a slider stands.

const PINNED = ["alpha", "alpha-prime", "noise"];
const [LEAST_WIDTH, MOST_WIDTH] = [300, 1200];
const HEARTBEAT_MS = 1500;
const PATIENCE_MS = 10_000;
// Browsers limit how often a page may rewrite its address.
const ADDRESS_DELAY_MS = 150;

/** Every setting, as text. The server alone judges whether a value is allowed. */
const settings = new URLSearchParams(location.search);
const byId = (id) => document.getElementById(id);

/** The server's reason for giving no answer. Any other failure of a request means it has gone. */
class Refusal extends Error {}

async function request(path, signal) {
  const response = await fetch(path, { signal });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

function element(tag, properties, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

let addressTimer;
function writeAddress() {
  clearTimeout(addressTimer);
  const write = () => history.replaceState(null, "", `?${settings}${location.hash}`);
  addressTimer = setTimeout(write, ADDRESS_DELAY_MS);
}

/** A slider and its box, which both show one setting. */
class Control {
  constructor(root, changed) {
    this.name = root.dataset.name;
    this.travel = root.dataset.travel;
    [this.box, this.slider] = root.querySelectorAll("input");
    const set = (text) => {
      settings.set(this.name, text);
      changed();
    };
    this.slider.addEventListener("input", () => set(this.valueAtSlider()));
    this.box.addEventListener("change", () => set(this.box.value));
  }

  get value() {
    return settings.get(this.name) ?? this.box.defaultValue;
  }

  valueAtSlider() {
    const { value, min } = this.slider;
    if (this.travel === "linear") return value;
    if (this.travel === "log-or-zero" && value === min) return "0";
    return String(Number((10 ** value).toPrecision(3)));
  }

  show() {
    // Rewriting an unchanged value would wipe out what the user is typing.
    if (this.shown === this.value) return;
    this.box.value = this.shown = this.value;
    const place = this.travel === "linear" ? Number(this.value) : Math.log10(this.value);
    if (!Number.isNaN(place)) {
      this.slider.value = Math.min(Math.max(place, this.slider.min), this.slider.max);
    }
    this.slider.setAttribute("aria-valuetext", this.value);
  }
}

/** A figure with its controls. */
class Section {
  /** Requests are numbered, so that a late answer never replaces a newer one. */
  asked = 0;
  shown = 0;
  waiting = false;
  outdated = false;
  /** Whether the figure holds simulated points, which asking again would lose. */
  simulated = false;

  constructor(id, otherNames = [], onChange = () => {}) {
    this.root = byId(id);
    this.onChange = onChange;
    this.controls = this.all(".setting").map((root) => new Control(root, () => this.changed()));
    this.names = [...this.controls.map((control) => control.name), ...otherNames];
    for (const button of this.all("[data-preset]")) {
      button.addEventListener("click", () => {
        new URLSearchParams(button.dataset.preset).forEach((text, name) => settings.set(name, text));
        this.changed();
      });
    }
    for (const button of this.all("[data-download]")) {
      button.addEventListener("click", () => this.download(button.dataset.download));
    }
    this.showSettings();
    // This also asks for the first answer.
    new ResizeObserver(() => this.resized()).observe(this.one("figure"));
  }

  one(selector) {
    return this.root.querySelector(selector);
  }

  all(selector) {
    return [...this.root.querySelectorAll(selector)];
  }

  valueOf(name) {
    return this.controls.find((control) => control.name === name).value;
  }

  query() {
    const own = [...settings].filter(([name]) => this.names.includes(name));
    return new URLSearchParams([...own, ["width", this.width]]);
  }

  resized() {
    const width = Math.min(Math.max(this.one("figure").clientWidth, LEAST_WIDTH), MOST_WIDTH);
    if (width === this.width) return;
    this.width = width;
    if (!this.simulated) this.refresh();
  }

  changed() {
    this.simulated = false;
    this.onChange();
    this.showSettings();
    writeAddress();
    this.refresh();
  }

  showSettings() {
    this.controls.forEach((control) => control.show());
    for (const button of this.all("[data-preset]")) {
      const preset = [...new URLSearchParams(button.dataset.preset)];
      button.ariaPressed = preset.every(([name, text]) => this.valueOf(name) === text);
    }
  }

  /** Keeps one request under way, so that a drag cannot build up a queue at the server. */
  async refresh() {
    this.outdated = true;
    if (this.waiting) return;
    this.root.ariaBusy = this.waiting = true;
    while (this.outdated) {
      this.outdated = false;
      const ticket = ++this.asked;
      try {
        const path = `/api/${this.root.id}?${this.query()}`;
        const response = await request(path, AbortSignal.timeout(PATIENCE_MS));
        this.show(ticket, await response.json());
      } catch (error) {
        this.fail(ticket, error);
      }
    }
    this.root.ariaBusy = this.waiting = false;
  }

  show(ticket, answer) {
    if (ticket < this.shown) return;
    this.shown = ticket;
    this.setAnswer(answer, "");
    const figure = new DOMParser().parseFromString(answer.figure, "image/svg+xml");
    this.one("figure").replaceChildren(figure.documentElement);
    const cell = (textContent, row, column) =>
      row > 0 && column > 0
        ? element("td", { textContent })
        : element("th", { textContent, scope: row > 0 ? "row" : "col" });
    const rows = answer.table.map((cells, row) =>
      element("tr", {}, cells.map((text, column) => cell(text, row, column))),
    );
    this.one("table").replaceChildren(...rows);
    const notes = answer.notes.map((textContent) => element("p", { textContent }));
    this.one(".notes").replaceChildren(...notes);

    const chosen = Object.entries(answer.chosen);
    if (chosen.length > 0 && !this.outdated) {
      chosen.forEach(([name, text]) => settings.set(name, text));
      this.showSettings();
      writeAddress();
    }
  }

  fail(ticket, error) {
    if (ticket < this.shown) return;
    this.shown = ticket;
    const refused = error instanceof Refusal;
    this.setAnswer(null, refused ? error.message : "");
    if (!refused) byId("gone").hidden = false;
  }

  /** Without an answer the last figure is of other settings, so it fades and cannot be saved. */
  setAnswer(answer, refusal) {
    this.answer = answer;
    this.one(".refusal").textContent = refusal;
    this.root.classList.toggle("stale", !answer);
    this.all("[data-download]").forEach((button) => (button.disabled = !answer));
  }

  download(extension) {
    const [text, type] =
      extension === "svg" ? [this.answer.figure, "image/svg+xml"] : [this.answer.csv, "text/csv"];
    const href = URL.createObjectURL(new Blob([text], { type }));
    element("a", { href, download: `${this.root.id}.${extension}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), PATIENCE_MS);
  }
}

/** The JSON lines of a response, as they arrive. */
async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (unfinished + part.value).split("\n");
    unfinished = lines.pop();
    yield* lines.filter((line) => line !== "").map((line) => JSON.parse(line));
  }
}

/** The running simulation's AbortController, or null. */
let simulation = null;

function setSimulation(controller, status) {
  simulation?.abort();
  simulation = controller;
  byId("simulate").textContent = controller ? "Stop the Monte Carlo" : "Run the Monte Carlo";
  byId("progress").textContent = status;
}

async function simulate() {
  const controller = new AbortController();
  setSimulation(controller, "Simulating…");
  try {
    const response = await request(`/api/simulation?${curves.query()}`, controller.signal);
    for await (const { answer, done, total, error } of jsonLines(response)) {
      if (simulation !== controller) return;
      if (error) throw new Refusal(error);
      // A change of settings would have cancelled the run, so this is the newest answer.
      curves.show(++curves.asked, answer);
      curves.simulated = true;
      byId("progress").textContent = `Simulated ${done} of ${total} sizes${done < total ? "…" : "."}`;
    }
    if (simulation === controller) setSimulation(null, byId("progress").textContent);
  } catch (error) {
    if (simulation !== controller) return;
    const cause = error instanceof Refusal ? error.message : "the server has gone";
    setSimulation(null, `The Monte Carlo stopped: ${cause}.`);
  }
}

function showPin() {
  byId("unpin").disabled = !PINNED.some((name) => settings.has(`pinned-${name}`));
}

const filters = new Section("filters");
const curves = new Section("curves", PINNED.map((name) => `pinned-${name}`), () => {
  setSimulation(null, simulation ? "The Monte Carlo was cancelled." : "");
  showPin();
});
showPin();

// Without a time, the server chooses the one that matches.
byId("match").addEventListener("click", () => {
  settings.delete("time");
  filters.refresh();
});
byId("simulate").addEventListener("click", () =>
  simulation ? setSimulation(null, "The Monte Carlo was stopped.") : simulate(),
);
byId("pin").addEventListener("click", () => {
  PINNED.forEach((name) => settings.set(`pinned-${name}`, curves.valueOf(name)));
  curves.changed();
});
byId("unpin").addEventListener("click", () => {
  PINNED.forEach((name) => settings.delete(`pinned-${name}`));
  byId("pin").focus();
  curves.changed();
});

/** Notices that the server has gone, and catches up if it comes back. */
async function watchServer() {
  const asked = request("/api/alive", AbortSignal.timeout(PATIENCE_MS));
  const alive = await asked.then((response) => response.text()).then(Boolean, () => false);
  if (alive && !byId("gone").hidden) {
    [filters, curves].filter((section) => !section.answer).forEach((section) => section.refresh());
  }
  byId("gone").hidden = alive;
  setTimeout(watchServer, HEARTBEAT_MS);
}
watchServer();
