// Elements and numbers. Strings become text nodes, never markup, since jobs and logs supply them.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// el("div.card", {id: "x", onclick: f}, child, "text", [more]). Null and false children vanish.
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const child of children.flat(Infinity)) {
    if (child == null || child === false) continue;
    if (child instanceof Node || typeof child !== "object") {
      node.append(child);
      continue;
    }
    for (const [name, value] of Object.entries(child)) {
      if (name.startsWith("on")) node[name] = value;
      else if (name === "style") Object.assign(node.style, value);
      else node.setAttribute(name, value);
    }
  }
  return node;
}

// Plotly reads a little HTML in every string that it draws.
const literal = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

const count = (value) => (value == null ? "" : value.toLocaleString("en-US"));
const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const date = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");

function number(value, digits = 4) {
  if (value == null) return "";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e9)) return value.toExponential(digits - 2);
  if (size >= 10 ** digits) return count(Math.round(value));
  return value.toLocaleString("en-US", { maximumSignificantDigits: digits });
}

function percent(share) {
  if (share == null) return "";
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
}

const timeUnit = (ms) => (ms < 1 ? ["µs", 1e3] : ms < 1000 ? ["ms", 1] : ["s", 1e-3]);

function time(ms, like = ms) {
  if (ms == null) return "";
  const [unit, factor] = timeUnit(like);
  const scaled = ms * factor;
  return `${scaled < 1000 ? scaled.toPrecision(4) : count(Math.round(scaled))} ${unit}`;
}

// Every time says whose it is.
const origin = (view) => ({ cuda: "GPU", host: "CPU", recorded: "recorded" })[view.kind] ?? "";
const deviceName = (view) =>
  view.kind === "cuda" ? view.device : view.kind ? `${view.device} (${origin(view)})` : `no device${view.arch ? ` (${view.arch})` : ""}`;

// An axis: its title, and the factor from the file's numbers to its own.
function timeAxis(view) {
  const [unit, factor] = timeUnit(view.spread?.quantiles[2] ?? 1);
  return { title: `${origin(view)} time (${unit})`, factor, noun: "time" };
}

function scoreAxis(view) {
  const { expression } = data.files[view.file].objective;
  if (expression === "time_ms") return timeAxis(view);
  const title = view.kind === "cuda" ? expression : `${expression} (${origin(view)})`;
  return { title, factor: 1, noun: expression };
}

const tokensWith = (comment) => new RegExp(
  [
    `(?<comment>${comment})`,
    String.raw`(?<directive>^[ \t]*[#.@][a-zA-Z_]\w*)`,
    String.raw`(?<literal>"(?:\\.|[^"\\\n])*"|(?<![\w%$])\d[\w.]*)`,
    String.raw`(?<keyword>\b(?:__[a-z]+__|if|else|for|while|return|const|constexpr|void|int|float` +
      String.raw`|double|bool|unsigned|template|typename|struct|extern|static|def|import)\b)`,
  ].join("|"),
  "gm",
);
const TOKENS = tokensWith(String.raw`//.*|/\*[^]*?(?:\*/|(?![^]))|#\s.*`);
const PYTHON_TOKENS = tokensWith("#.*");

function listing(text, tokens) {
  const code = el("code");
  let at = 0;
  for (const match of tokens && text.length < 150000 ? text.matchAll(tokens) : []) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    code.append(text.slice(at, match.index), el(`span.${kind}`, match[0]));
    at = match.index + match[0].length;
  }
  code.append(text.slice(at));
  const numbers = text.trimEnd().split("\n").map((_, k) => k + 1);
  return el("pre.numbered", { tabindex: 0 }, el("span.gutter", numbers.join("\n")), code);
}

// columns: [{title, cell(item, k), style}]. One with nothing in any row is left out.
function table(columns, items, selected, onPick) {
  const cells = columns.map((column) => items.map(column.cell));
  const shown = [...columns.keys()].filter((c) => cells[c].some((cell) => cell || cell === 0));
  const tag = (name, c) => name + (columns[c].style ?? "");
  const row = (item, k) =>
    el("tr", shown.map((c) => el(tag("td", c), cells[c][k])), onPick && {
      tabindex: 0,
      "aria-selected": k === selected,
      onclick: () => onPick(k),
      onkeydown: (event) => event.key === "Enter" && onPick(k),
    });
  const head = el("tr", shown.map((c) => el(tag("th", c), columns[c].title)));
  return el("div.scroll", el("table", el("thead", head), el("tbody", items.map(row))));
}

function menu(label, options, selected, onPick) {
  const node = el("select", { "aria-label": label }, options.map((text) => el("option", text)));
  node.selectedIndex = selected;
  node.onchange = () => onPick(node.selectedIndex);
  return node;
}
