// Draws the attempts in #data. Times are microseconds since the Unix epoch. Users' text reaches
// the page only through textContent and fillText, so none of it is ever read as markup.
"use strict";

const STATES = ["succeeded", "running", "cancelled", "failed", "queued"]; // in painting order
const LABEL_WIDTH = 170;
const DEPTH_HEIGHT = 76;
const AXIS_HEIGHT = 22;
const SHORTEST_SPAN = 100;
const SLOWEST_ROWS = 10;

const element = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function duration(us) {
  if (us < 1e3) return `${Math.round(us)} µs`;
  if (us < 1e6) return `${+(us / 1e3).toPrecision(3)} ms`;
  if (us < 60e6) return `${+(us / 1e6).toPrecision(3)} s`;
  const seconds = Math.round(us / 1e6);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// ---- The data ----

function readAttempt(row, now) {
  const [id, number, last, state, cause, queue, host, slot, since, started, finished, cpu, memory,
    command, label, error] = row;
  const ran = started > 0 && state !== "queued";
  const ended = state !== "queued" && state !== "running" && finished > 0;
  const end = Math.max(ended ? finished : now, started);
  const start = ran ? started : end;
  return {
    id, number, last, state, cause, queue, host, slot, cpu, memory, command, label, error,
    ran, since: Math.min(since, start), start, end, dimmed: false,
  };
}

// Refs may overlap, so an attempt can be listed twice.
function readAttempts() {
  const { attempts: rows, now } = JSON.parse(element("data").textContent);
  const unique = new Map();
  for (const row of rows) {
    const attempt = readAttempt(row, now);
    unique.set(attempt.last ? attempt.id : `${attempt.id}/${attempt.number}`, attempt);
  }
  return [...unique.values()];
}

function groupByWorker(ran) {
  const manyHosts = new Set(ran.map((attempt) => attempt.host).filter(Boolean)).size > 1;
  const byName = new Map();
  for (const attempt of ran.sort((a, b) => a.start - b.start)) {
    const name = `${attempt.queue} ${attempt.slot}${manyHosts ? ` ${attempt.host}` : ""}`;
    if (!byName.has(name)) byName.set(name, { name, attempts: [] });
    attempt.lane = byName.get(name);
    attempt.lane.attempts.push(attempt);
  }
  const order = new Intl.Collator("en", { numeric: true });
  return [...byName.values()].sort((a, b) => order.compare(a.name, b.name));
}

const sorted = (list, value) => Float64Array.from(list, value).sort();

const attempts = readAttempts();
const tasks = attempts.filter((attempt) => attempt.last);
const runs = attempts.filter((attempt) => attempt.ran);
const lanes = groupByWorker(runs);
const arrivals = sorted(attempts, (attempt) => attempt.since);
const departures = sorted(attempts, (attempt) => attempt.start);
const first = arrivals[0] ?? Date.now() * 1e3;
const last = attempts.reduce((end, attempt) => Math.max(end, attempt.end), first + SHORTEST_SPAN);
const laneHeight = clamp(Math.floor(400 / lanes.length), 14, 28);
const view = { from: first, span: last - first, marked: null };

// ---- Drawing ----

const plotWidth = () => Math.max(element("extent").clientWidth - LABEL_WIDTH, 1);

// From a time to an x within the plot, or just beside it.
function scale() {
  const width = plotWidth();
  return (time) => LABEL_WIDTH + clamp((time - view.from) / view.span * width, -2, width + 2);
}

function blank(canvas, height) {
  const width = LABEL_WIDTH + plotWidth();
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

// Round times of day, at least 110 pixels apart.
function ticks() {
  const steps = [1, 10, 100, 1e3, 1e4, 1e5].flatMap((us) => [us, 2 * us, 5 * us])
    .concat([1e6, 60e6].flatMap((us) => [1, 2, 5, 15, 30].map((n) => n * us)))
    .concat([1, 3, 6, 12].map((hours) => hours * 3600e6));
  const least = view.span * 110 / plotWidth();
  const step = steps.find((us) => us >= least) ?? Math.ceil(least / 86400e6) * 86400e6;
  const zone = new Date(view.from / 1e3).getTimezoneOffset() * 60e6;
  const digits = Math.max(6 - Math.floor(Math.log10(step)), 0);
  const found = [];
  for (let time = Math.ceil((view.from - zone) / step) * step + zone;
    time < view.from + view.span; time += step) {
    const date = new Date(Math.floor(time / 1e3));
    const fraction = digits ? `.${String(time % 1e6).padStart(6, "0").slice(0, digits)}` : "";
    const clock = date.toTimeString().slice(0, 8) + fraction;
    found.push({ time, text: step >= 86400e6 ? date.toLocaleDateString() : clock });
  }
  return found;
}

// For each column of pixels, the most tasks that waited at once.
function depths() {
  const width = plotWidth();
  const peaks = new Uint32Array(width);
  let [came, left] = [0, 0];
  for (let x = -1; x < width; x++) {
    const until = view.from + view.span * (x + 1) / width;
    let peak = came - left;
    for (; arrivals[came] < until; came++) {
      while (departures[left] <= arrivals[came]) left++;
      peak = Math.max(peak, came + 1 - left);
    }
    while (departures[left] < until) left++;
    if (x >= 0) peaks[x] = Math.max(peak, 0);
  }
  return peaks;
}

function drawDepth() {
  const pen = blank(element("depth"), DEPTH_HEIGHT);
  const peaks = depths();
  const most = Math.max(...peaks);
  const room = DEPTH_HEIGHT - AXIS_HEIGHT;
  pen.fillStyle = colour("queued");
  peaks.forEach((peak, x) =>
    pen.fillRect(LABEL_WIDTH + x, DEPTH_HEIGHT, 1, -Math.ceil(peak / (most || 1) * room)));
  pen.fillStyle = colour("faint");
  pen.fillText(`waiting, up to ${count(most)}`, 0, DEPTH_HEIGHT - room / 2);
  const xOf = scale();
  for (const { time, text } of ticks()) {
    pen.fillRect(Math.round(xOf(time)), 2, 1, AXIS_HEIGHT - 8);
    const fits = xOf(time) + 5 + pen.measureText(text).width <= LABEL_WIDTH + peaks.length;
    if (fits) pen.fillText(text, xOf(time) + 5, AXIS_HEIGHT / 2 - 1);
  }
}

// Bars that share a pixel are painted once, so the work is bounded by the width. Failures come
// last, so that one among thousands of successes still shows.
function drawLane(pen, lane, y, xOf, colours) {
  const visible = lane.attempts.filter(
    (attempt) => attempt.end >= view.from && attempt.start <= view.from + view.span);
  for (const dimmed of [true, false]) {
    pen.globalAlpha = dimmed ? 0.15 : 1;
    for (const state of STATES) {
      pen.fillStyle = colours[state];
      let painted = 0;
      for (const attempt of visible) {
        if (attempt.state !== state || attempt.dimmed !== dimmed) continue;
        const left = Math.floor(xOf(attempt.start));
        const width = Math.floor(xOf(attempt.end)) - left;
        const right = left + (width > 3 ? width - 1 : Math.max(width, 1));
        if (right <= painted) continue;
        pen.fillRect(left, y + 2, right - left, laneHeight - 4);
        painted = right;
      }
    }
  }
}

// Outlines an attempt, with a line back to when it began to wait.
function drawMark(pen, attempt, y, xOf) {
  const left = xOf(attempt.start);
  pen.fillStyle = colour("queued");
  pen.fillRect(xOf(attempt.since), y + laneHeight / 2 - 1.5, left - xOf(attempt.since), 3);
  pen.strokeStyle = colour("ink");
  pen.lineWidth = 2;
  pen.strokeRect(left, y + 2, Math.max(xOf(attempt.end) - left, 1), laneHeight - 4);
}

function drawBars() {
  const { scrollTop, clientHeight } = element("lanes");
  const pen = blank(element("bars"), clientHeight);
  const xOf = scale();
  const colours = Object.fromEntries(STATES.map((state) => [state, colour(state)]));
  pen.fillStyle = colour("rule");
  for (const { time } of ticks()) pen.fillRect(Math.round(xOf(time)), 0, 1, clientHeight);
  const end = Math.min(Math.ceil((scrollTop + clientHeight) / laneHeight), lanes.length);
  for (let index = Math.max(Math.floor(scrollTop / laneHeight), 0); index < end; index++) {
    const y = index * laneHeight - scrollTop;
    drawLane(pen, lanes[index], y, xOf, colours);
    if (view.marked?.lane === lanes[index]) drawMark(pen, view.marked, y, xOf);
    pen.clearRect(0, y, LABEL_WIDTH, laneHeight);
    pen.fillStyle = colour("ink");
    pen.fillText(lanes[index].name, 0, y + laneHeight / 2, LABEL_WIDTH - 8);
  }
}

function show(from = view.from, span = view.span) {
  view.span = clamp(span, SHORTEST_SPAN, last - first);
  view.from = clamp(from, first, last - view.span);
  element("range").textContent = `Showing ${duration(view.span)}.`;
  drawDepth();
  drawBars();
}

// ---- Text ----

function describe(attempt) {
  const used = `, CPU ${duration(attempt.cpu)}, memory ${(attempt.memory / 2 ** 20).toFixed(1)} MiB`;
  const which = attempt.number > 1 || !attempt.last ? `, attempt ${attempt.number}` : "";
  return [
    `Task ${attempt.id}${which}: ${attempt.state}${attempt.cause && `, ${attempt.cause}`}`,
    attempt.label,
    attempt.command,
    `waited ${duration(attempt.start - attempt.since)}, ran ` +
      `${duration(attempt.end - attempt.start)}${attempt.memory ? used : ""}`,
    `started ${new Date(attempt.start / 1e3).toLocaleString()}, queue ${attempt.queue}, ` +
      `worker ${attempt.slot}${attempt.host && ` on ${attempt.host}`}`,
    attempt.error,
  ].filter(Boolean).join("\n");
}

function percentiles(value) {
  const values = sorted(runs, value);
  const at = (share) => duration(values[Math.ceil(share * values.length) - 1]);
  return `median ${at(0.5)}, p99 ${at(0.99)}, longest ${at(1)}`;
}

function fillHeader() {
  element("summary").textContent = tasks.length === 0 ? "There are no tasks to show." :
    `${counted(tasks.length, "task")} on ${counted(lanes.length, "worker")} over ` +
    `${duration(last - first)}, from ${new Date(first / 1e3).toLocaleString()}`;
  if (runs.length > 0) {
    element("latency").textContent = `Waiting: ${percentiles((run) => run.start - run.since)}. ` +
      `Running: ${percentiles((run) => run.end - run.start)}.`;
  }
  for (const state of STATES) {
    const entry = element("legend").appendChild(document.createElement("span"));
    entry.style.setProperty("--swatch", `var(--${state})`);
    entry.textContent = `${count(tasks.filter((task) => task.state === state).length)} ${state}`;
  }
}

function reveal(attempt) {
  const ran = Math.max(attempt.end - attempt.start, SHORTEST_SPAN);
  view.marked = attempt;
  element("lanes").scrollTop = (lanes.indexOf(attempt.lane) - 2) * laneHeight;
  element("lanes").scrollIntoView({ block: "nearest" });
  show(attempt.start - ran, 3 * ran);
}

function addRow(table, attempt, third) {
  const row = element(table).insertRow();
  const ran = attempt.ran ? duration(attempt.end - attempt.start) : "never";
  for (const text of [attempt.id, ran, third, attempt.command]) row.insertCell().textContent = text;
  row.title = [attempt.command, attempt.error].filter(Boolean).join("\n");
  row.tabIndex = 0;
  row.onclick = () => reveal(attempt);
  row.onkeydown = (event) => {
    if (event.key === "Enter") reveal(attempt);
  };
}

function fillTables() {
  const slowest = [...runs].sort((a, b) => (b.end - b.start) - (a.end - a.start));
  for (const run of slowest.slice(0, SLOWEST_ROWS)) {
    addRow("slowest", run, duration(run.start - run.since));
  }
  const failed = tasks.filter((task) => task.state === "failed");
  const addFailures = (rows) => {
    for (const task of failed.splice(0, rows)) addRow("failed", task, task.cause);
    element("more").hidden = failed.length === 0;
    element("more").textContent = `Show more (${count(failed.length)} left)`;
  };
  element("more").onclick = () => addFailures(200);
  addFailures(SLOWEST_ROWS);
}

// ---- Pointer and buttons ----

// Where the pointer is, from 0 at the plot's left edge to 1 at its right.
const shareAt = (event) =>
  (event.clientX - element("bars").getBoundingClientRect().left - LABEL_WIDTH) / plotWidth();

// The nearest attempt within three pixels, since most may be thinner than one.
function attemptAt(event) {
  const y = event.clientY - element("extent").getBoundingClientRect().top;
  const share = shareAt(event);
  const time = view.from + share * view.span;
  let [nearest, reach] = [null, 3 * view.span / plotWidth()];
  for (const attempt of (share >= 0 && lanes[Math.floor(y / laneHeight)]?.attempts) || []) {
    const distance = Math.max(attempt.start - time, time - attempt.end, 0);
    if (distance <= reach) [nearest, reach] = [attempt, distance];
  }
  return nearest;
}

function hover(attempt, event) {
  const details = element("details");
  details.hidden = !attempt;
  if (attempt) {
    details.textContent = describe(attempt);
    details.style.left = "0";
    const left = Math.min(event.clientX + 14, innerWidth - details.offsetWidth - 20);
    const top = Math.min(event.clientY + 18, innerHeight - details.offsetHeight - 4);
    details.style.left = `${Math.max(left, 0)}px`;
    details.style.top = `${Math.max(top, 0)}px`;
  }
  if (attempt !== view.marked) {
    view.marked = attempt;
    drawBars();
  }
}

function zoom(factor, share = 0.5) {
  const span = clamp(view.span * factor, SHORTEST_SPAN, last - first);
  show(view.from + clamp(share, 0, 1) * (view.span - span), span);
}

function listen() {
  const bars = element("bars");
  let grabbed = null; // the time under the pointer, while it drags
  bars.onpointerdown = (event) => {
    grabbed = view.from + shareAt(event) * view.span;
    bars.setPointerCapture(event.pointerId);
  };
  bars.onlostpointercapture = () => { grabbed = null; };
  bars.onpointermove = (event) => {
    if (grabbed !== null) show(grabbed - shareAt(event) * view.span);
    hover(attemptAt(event), event);
  };
  bars.onpointerleave = () => hover(null);
  bars.ondblclick = (event) => zoom(0.25, shareAt(event));
  bars.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(clamp(event.deltaY, -50, 50) / 100), shareAt(event));
  }, { passive: false });
  element("zoom-in").onclick = () => zoom(0.5);
  element("zoom-out").onclick = () => zoom(2);
  element("reset").onclick = () => show(first, last - first);
  element("filter").oninput = ({ target: { value } }) => {
    for (const run of runs) {
      run.dimmed = !(run.command.includes(value) || run.label.includes(value) || run.id === +value);
    }
    drawBars();
  };
  element("lanes").onscroll = drawBars;
  window.onresize = () => show();
  matchMedia("(prefers-color-scheme: dark)").onchange = () => show();
}

element("extent").style.height = `${lanes.length * laneHeight}px`;
fillHeader();
fillTables();
listen();
show();
