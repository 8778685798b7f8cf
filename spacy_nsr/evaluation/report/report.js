"use strict";
// Strings from `data` are the user's: they enter the page as text nodes or attributes, never as HTML.
const data = JSON.parse(document.getElementById("data").textContent);
const panel = document.getElementById("panel");
let selected = null;

function element(name, properties = {}, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

const heading = (text) => element("h3", {}, text);
const remark = (text) => element("p", { className: "quiet" }, text);
// Scores are stored in hundredths.
const formatScore = (score) => (score === null ? "forbidden" : (score / 100).toFixed(2));
// Squared, because the few highest scores are the ones that decide.
const colour = (share) => `hsl(221 70% ${97 - 69 * share ** 2}%)`;

// Each row is {name, scores, chosen}: a score for every tag, and the tag to outline.
function heatMap(id, rows) {
  const allowed = rows.flatMap((row) => row.scores).filter((score) => score !== null);
  const low = allowed.reduce((a, b) => Math.min(a, b), Infinity);
  const high = allowed.reduce((a, b) => Math.max(a, b), -Infinity);
  const cell = (row, score, tag) => {
    const node = element("td", { title: `${row.name}, ${tag}: ${formatScore(score)}` });
    if (score === null) node.classList.add("forbidden");
    else node.style.background = colour((score - low) / (high - low || 1));
    node.classList.toggle("chosen", tag === row.chosen);
    return node;
  };
  const head = data.tags.map((tag) => element("th", { title: tag }, element("span", {}, tag)));
  const body = rows.map((row) =>
    element("tr", {}, element("th", { title: row.name }, row.name),
      ...row.scores.map((score, i) => cell(row, score, data.tags[i]))));
  const ramp = element("span", { className: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(colour)})`;
  return element("div", { id, className: "heat" },
    element("table", {},
      element("thead", {}, element("tr", {}, element("th"), ...head)),
      element("tbody", {}, ...body)),
    element("div", { className: "scale" }, formatScore(low), ramp, formatScore(high),
      " · outlined: the tags chosen"));
}

// With many labels a heat map is wider than the panel.
function revealChosenTag(map) {
  const cell = map.querySelector(".chosen");
  if (cell) map.scrollLeft = cell.offsetLeft - map.clientWidth + 3 * cell.offsetWidth;
}

const unaryRow = (word, name = word.text) => ({ name, scores: word.unary, chosen: word.tag });

// The stored table has the edge's first word down its rows; the selected word goes there here.
function skipRows({ table, here, there, hereIsFirst }) {
  const n = data.tags.length;
  return data.tags.map((tag, row) => ({
    name: tag,
    scores: data.tags.map((_, column) => table[hereIsFirst ? row * n + column : column * n + row]),
    chosen: tag === here.tag ? there.tag : null,
  }));
}

function tables(words, link) {
  const rows = words.map((word) => unaryRow(word));
  if (link) rows.push(unaryRow(link.there, `linked ${link.there.text}`));
  const nodes = [heading("Unary scores"),
    remark("Transition scores, not shown, also count."), heatMap("unary", rows)];
  if (!link) return nodes;
  nodes.push(heading("Skip edge scores"));
  if (!link.table) return [...nodes, remark("This table was left out to keep the page small.")];
  return [...nodes,
    remark(`Rows: this “${link.here.text}”. Columns: the linked one.`),
    heatMap("skip", skipRows(link))];
}

// The skip edges of one mark, in the order of their far ends in the text.
function linksOf(doc, markIndex) {
  const links = [];
  for (const { ends, table } of doc.links) {
    const side = ends.findIndex((end) => doc.words[end].mark === markIndex);
    if (side < 0) continue;
    const [here, there] = [doc.words[ends[side]], doc.words[ends[1 - side]]];
    links.push({ table, here, there, hereIsFirst: side === 0, position: ends[1 - side] });
  }
  return links.sort((a, b) => a.position - b.position);
}

function graphView(words, links) {
  const shown = element("div");
  const buttons = links.map(({ there }, i) => {
    const [before, text, after] = there.context;
    return element("button", { className: "link", onclick: () => show(i) },
      element("span", { dir: "auto" }, before, element("b", {}, text), after),
      element("span", { className: "tag" }, there.tag));
  });
  function show(chosen) {
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
    shown.replaceChildren(...tables(words, links[chosen]));
    requestAnimationFrame(() => shown.querySelectorAll(".heat").forEach(revealChosenTag));
  }
  show(Math.max(links.findIndex((link) => link.table), 0));
  const list = links.length
    ? element("div", { className: "links" }, ...buttons)
    : remark("No skip edge touches this mention.");
  return [heading("Linked mentions"), list, shown];
}

function describe(node, mark) {
  if (node.classList.contains("missed")) return "Missed: no entity was predicted here.";
  if (!node.classList.contains("entity")) return "No entity was predicted here.";
  if (mark.confidence === null) return `${mark.label}, no confidence given`;
  return `${mark.label}, confidence ${mark.confidence.toFixed(3)}`;
}

const markAt = (article, index) => article.querySelector(`mark[data-index="${index}"]`);

function select(node) {
  const article = node.closest("article");
  const doc = data.documents[article.dataset.index];
  const index = Number(node.dataset.index);
  const mark = doc.marks[index];
  const words = Object.values(doc.words).filter((word) => word.mark === index);
  const links = linksOf(doc, index);

  for (const other of document.querySelectorAll("mark.selected, mark.linked, mark.alias")) {
    other.classList.remove("selected", "linked", "alias");
  }
  for (const link of links) markAt(article, link.there.mark).classList.add("linked");
  node.classList.add("selected");
  selected = node;

  panel.replaceChildren(
    element("div", { className: "name", dir: "auto" }, mark.text),
    ...[describe(node, mark), ...mark.notes].map((note) => element("p", {}, note)),
    ...(words.length ? graphView(words, links) : []));
}

function selectNext(kind) {
  const nodes = [...document.querySelectorAll(`mark.${kind}`)];
  const follows = (node) =>
    selected && selected.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
  const next = nodes.find(follows) || nodes[0];
  select(next);
  next.scrollIntoView({ block: "nearest" });
}

function selectMember(button) {
  const nodes = button.dataset.marks.split(" ").map((i) => markAt(button.closest("article"), i));
  const next = nodes[(nodes.indexOf(selected) + 1) % nodes.length];
  select(next);
  for (const node of nodes) node.classList.add("alias");
  next.scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("mark")) select(target.closest("mark"));
  else if (target.closest(".member")) selectMember(target.closest(".member"));
  else if (target.closest(".next")) selectNext(target.closest(".next").dataset.kind);
});
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("mark") || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  select(event.target);
});

const opening = ["mark.changed", "mark.error", "mark"].map((kind) => document.querySelector(kind));
if (opening.some(Boolean)) select(opening.find(Boolean));
