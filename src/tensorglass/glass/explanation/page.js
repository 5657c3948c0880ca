// Draws one scope of the graph at a time. All text goes in through textContent, never as markup.
"use strict";

const { fetches, nodes, steps, kernels } = JSON.parse(document.getElementById("data").textContent);
const [WIDTH, HEIGHT, GAP_X, GAP_Y, PER_ROW] = [156, 38, 14, 24, 5];
const HUB_DEGREE = 12; // the edges of a box with more than this, such as `gradients`, would hide all others
const byId = (id) => document.getElementById(id);

const view = { scope: "", boxes: [], selected: null, step: 0 };
steps.forEach((step, index) => step.nodes.forEach((node) => (nodes[node].step = index + 1)));

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// The ops and inner scopes directly under a scope, in the order in which they were built, with their edges.
function boxesOf(scope) {
  const byLabel = new Map();
  const boxOf = new Map();
  nodes.forEach((node) => {
    if (!(node.name + "/").startsWith(scope)) return;
    const label = node.name.slice(scope.length).split("/")[0] || `(${scope.split("/").at(-2)})`;
    if (!byLabel.has(label)) byLabel.set(label, { label, members: [], sources: new Set(), targets: new Set() });
    byLabel.get(label).members.push(node);
    boxOf.set(node, byLabel.get(label));
  });
  for (const [node, box] of boxOf) {
    for (const source of node.inputs.map((input) => boxOf.get(nodes[input]))) {
      if (!source || source === box) continue;
      box.sources.add(source);
      source.targets.add(box);
    }
  }
  return [...byLabel.values()];
}

const isHub = (box) => box.sources.size + box.targets.size > HUB_DEGREE;
const mean = (values, otherwise) => (values.length ? values.reduce((a, b) => a + b) / values.length : otherwise);

// Each box goes one level below its sources, or just above its first user if it has no source.
function layOut(boxes) {
  const below = (others) => Math.max(-1, ...[...others].map((other) => other.level ?? -1)) + 1;
  const apart = boxes.filter(isPruned).length > HUB_DEGREE ? boxes.filter(isPruned) : []; // so many go last
  for (const box of boxes) if (!apart.includes(box)) box.level = below(box.sources);
  const bottom = below(boxes);
  for (const box of apart) box.level = Math.max(bottom, below(box.sources));
  for (const box of boxes.filter((box) => !box.sources.size && box.targets.size)) {
    box.level = Math.max(0, Math.min(...[...box.targets].map((target) => target.level)) - 1);
  }
  const levels = [];
  for (const box of boxes) (levels[box.level] ??= []).push(box);
  const columns = Math.min(PER_ROW, Math.max(1, ...levels.flatMap((level) => level.length)));
  let row = 0;
  levels.forEach((level) => {
    const pull = (box) => mean([...box.sources].flatMap((source) => source.x ?? []), 1e9);
    level.sort((a, b) => pull(a) - pull(b));
    for (let start = 0; start < level.length; start += columns, row++) {
      level.slice(start, start + columns).forEach((box, column, line) => {
        box.x = GAP_X + (column + (columns - line.length) / 2) * (WIDTH + GAP_X);
        box.y = GAP_X + row * (HEIGHT + GAP_Y);
      });
    }
  });
  return [GAP_X + columns * (WIDTH + GAP_X), GAP_X + row * (HEIGHT + GAP_Y)];
}

const isPruned = (box) => box.members.every((node) => node.fate === "pruned");
const shortened = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);

function drawEdge(svg, from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH / 2, from.y + HEIGHT, to.x + WIDTH / 2, to.y];
  const bow = y2 - y1 > HEIGHT + GAP_Y && Math.abs(x2 - x1) < WIDTH ? WIDTH : 0; // around the boxes between
  const d = `M${x1},${y1} C${x1 - bow},${y1 + GAP_Y} ${x2 - bow},${y2 - GAP_Y} ${x2},${y2}`;
  add(svg, "path", { d, class: isPruned(to) ? "edge pruned" : "edge" });
}

function drawBox(svg, box) {
  const isScope = box.members.length > 1;
  const node = box.members.findLast((member) => member.step) ?? box.members[0];
  const kind = isPruned(box) ? "pruned" : isScope ? "" : node.fate;
  const group = add(svg, "g", {
    class: `box ${isScope ? "scope" : "op"} ${kind}`,
    transform: `translate(${box.x},${box.y})`,
    tabindex: 0,
    role: "button",
    "aria-label": box.label,
  });
  add(group, "title", {}, isScope ? view.scope + box.label : node.name);
  add(group, "rect", { class: "frame", width: WIDTH, height: HEIGHT, rx: 6 });
  if (steps[node.step - 1]?.nodes.length > 1) {
    add(group, "rect", { x: 3, y: 5, width: 5, height: HEIGHT - 10, fill: `hsl(${node.step * 137.5} 65% 48%)` });
  }
  const devices = [...new Set(box.members.flatMap((member) => member.device ?? []))].join(" ");
  const what = isScope ? `${box.members.length} ops` : shortened(node.type, 14);
  add(group, "text", { x: 13, y: 16 }, shortened(box.label, 18) + (isScope ? " ›" : ""));
  add(group, "text", { x: 13, y: 30, class: "note" }, `${what} · ${devices || node.fate}`);
  const activate = () => (isScope ? openScope(`${view.scope}${box.label}/`) : select(node));
  group.addEventListener("click", activate);
  group.addEventListener("keydown", (event) => event.key === "Enter" && activate());
  box.element = group;
}

function drawTrail() {
  const trail = byId("trail");
  trail.replaceChildren();
  ["", ...view.scope.split("/").slice(0, -1)].forEach((part, depth, parts) => {
    const scope = parts.slice(1, depth + 1).map((name) => name + "/").join("");
    add(trail, "button", {}, `${part || "graph"} /`).addEventListener("click", () => openScope(scope));
  });
}

function openScope(scope) {
  view.scope = scope;
  view.boxes = boxesOf(scope);
  const svg = byId("graph");
  const [width, height] = layOut(view.boxes);
  svg.replaceChildren();
  svg.setAttribute("width", width);
  svg.setAttribute("height", height);
  for (const box of view.boxes.filter((box) => !isHub(box))) {
    const isDrawn = (source) => !isHub(source) && !(isPruned(box) && box.level - source.level > PER_ROW);
    for (const source of [...box.sources].filter(isDrawn)) drawEdge(svg, source, box);
  }
  view.boxes.forEach((box) => drawBox(svg, box));
  drawTrail();
  mark();
}

function mark() {
  for (const { element, members } of view.boxes) {
    const run = members.flatMap((node) => node.step ?? []);
    element.classList.toggle("current", run.includes(view.step));
    element.classList.toggle("done", run.length > 0 && run.every((step) => step < view.step));
    element.classList.toggle("selected", members.includes(view.selected));
  }
}

const describe = (step) => `${step.kind}: ${step.nodes.map((node) => nodes[node].name).join(", ") || step.name}`;

function select(node) {
  view.selected = node;
  const details = byId("details");
  const section = (title, tag, text) => [add(details, "h3", {}, title), add(details, tag, {}, text)];
  details.replaceChildren();
  add(details, "h2", {}, node.name);
  add(details, "p", {}, node.outputs ? `${node.type} → ${node.outputs}` : node.type);
  if (node.device) section(`On ${node.device}`, "p", `Because ${node.reason}.`);
  else section("Not run", "p", node.fate === "fed" ? "Its value is fed." : "Pruned: no fetch needs it.");
  if (node.step) section(`Step ${node.step}`, "p", shortened(describe(steps[node.step - 1]), 300));
  for (const [place, line] of node.origin) section(`Built at ${place}`, "pre", line);
  if (kernels[node.type]) section(`Kernel, ${kernels[node.type].place}`, "pre", kernels[node.type].source);
  mark();
}

function goTo(step) {
  view.step = step;
  byId("step").textContent = step ? `${step} of ${steps.length}, ${describe(steps[step - 1])}` : "before the run";
  mark();
  document.querySelector(".current")?.scrollIntoView({ block: "nearest" });
}

const count = (fate) => nodes.filter((node) => node.fate === fate).length;
byId("title").textContent = `run(${fetches.join(", ")})`;
byId("summary").textContent =
  `${count("kept")} ops kept, ${count("fed")} fed and ${count("pruned")} pruned. The run takes ${steps.length} steps.`;
byId("slider").max = steps.length;
byId("slider").addEventListener("input", (event) => goTo(Number(event.target.value)));
openScope("");
goTo(0);
