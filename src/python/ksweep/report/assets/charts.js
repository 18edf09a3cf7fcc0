// The plots. Each function returns an element, which Plotly fills once it is on the page.

const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const SERIES = ["#3c6fd1", "#d9820b", "#0b9f7c", "#c2412d", "#8e5bd0", "#1aa3c4", "#c4509b"];
const scaled = (values, factor) => values.map((value) => (value == null ? null : value * factor));
const pending = new Set();

function plot(height, traces, { xaxis, yaxis, ...layout }) {
  const axis = ({ title, ...rest } = {}) => ({
    title: title && { text: literal(shorten(title, 44)), standoff: 8 },
    gridcolor: colour("line"),
    linecolor: colour("line"),
    zeroline: false,
    automargin: true,
    ...rest,
  });
  const node = el("div.plot", { style: { height: `${height}px` } });
  const whole = {
    height,
    margin: { l: 8, r: 8, t: 16, b: 8 },
    font: { family: colour("sans"), size: 11.5, color: colour("soft") },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("ink"), font: { color: colour("card") }, align: "left" },
    showlegend: false,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: axis(xaxis),
    yaxis: axis(yaxis),
    ...layout,
  };
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage"]] };
  // One plot to a task, so that the page answers while the rest are drawn.
  pending.add(node);
  setTimeout(async () => {
    if (node.isConnected) await Plotly.newPlot(node, traces, whole, config);
    pending.delete(node);
  });
  return node;
}

// Logarithmic when the values span a wide range, with ticks that read as plain numbers.
function valueAxis(title, values, wide = 5) {
  const known = values.filter((value) => value != null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const size = Math.max(-low, high);
  if (!(low > 0 && high / low > wide))
    return { title, tickformat: size >= 1e-3 && size < 1e9 ? ",.6~r" : ".3~e" };
  const decades = Math.log10(high / low);
  const tickvals = [];
  const step = Math.ceil(decades / 7);
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high) + 1; power += step)
    tickvals.push(...(decades < 2.5 ? [1, 2, 5] : [1]).map((digit) => digit * 10 ** power));
  return { title, type: "log", tickvals, ticktext: tickvals.map((value) => number(value, 3)) };
}

// Levels stand at 0, 1, 2..., so that no label is taken for a number or a date.
const levelAxis = (labels, title) => ({
  title,
  tickvals: [...labels.keys()],
  ticktext: labels.map((label) => literal(shorten(label, 22))),
  range: [-0.5, labels.length - 0.5],
  showgrid: false,
  fixedrange: true,
});

const hover = (lines) => ({ hovertext: lines, hoverinfo: "text" });
const cloud = (x, y) => ({
  x,
  y,
  mode: "markers",
  marker: { color: colour("data"), size: x.length > 300 ? 4 : 6, opacity: 0.3 },
  hoverinfo: "skip",
});

function spreadChart(view) {
  const { title, factor } = timeAxis(view);
  const { counts, quantiles } = view.spread;
  const edges = scaled(view.spread.edges, factor);
  const xaxis = { ...valueAxis(title, edges, 3), showgrid: false };
  const bars = {
    type: "bar",
    x: edges.slice(0, -1),
    y: counts,
    offset: 0,
    width: counts.map((_, k) => edges[k + 1] - edges[k]),
    marker: {
      color: counts.map((_, k) => colour(k ? "data" : "best")),
      line: { color: colour("card"), width: 0.6 },
    },
    ...hover(
      counts.map((n, k) => `${plural(n, "variant")}<br>${number(edges[k])} to ${number(edges[k + 1])}`),
    ),
  };
  const median = quantiles[2] * factor;
  const line = { color: colour("soft"), width: 1, dash: "dot" };
  const x = xaxis.type === "log" ? Math.log10(median) : median;
  return plot(270, [bars], {
    xaxis,
    yaxis: { title: "variants", tickformat: ",d", dtick: Math.max(...counts) < 6 ? 1 : undefined },
    shapes: [{ type: "line", x0: median, x1: median, y0: 0, y1: 1, yref: "paper", line }],
    annotations: [{ x, y: 1, yref: "paper", yanchor: "bottom", text: "median", showarrow: false }],
  });
}

function progressLine(view, factor, color) {
  const { x, y } = view.analysis.progress;
  const steps = { x: [...x, view.rows], y: scaled([...y, y.at(-1)], factor) };
  return {
    ...steps,
    mode: "lines+markers",
    line: { shape: "hv", color, width: 2 },
    marker: { size: steps.x.map((_, k) => (k < x.length ? 6 : 0)), opacity: 1, line: { width: 0 } },
    ...hover(steps.x.map((n, k) => `${number(steps.y[k])} after ${plural(n, "variant")}`)),
  };
}

function progressChart(view) {
  const { title, factor } = scoreAxis(view);
  const { dots_x, dots_y } = view.analysis.progress;
  const traces = [cloud(dots_x, scaled(dots_y, factor)), progressLine(view, factor, colour("best"))];
  return plot(270, traces, {
    xaxis: { title: "variants tried", showgrid: false },
    yaxis: valueAxis(title, traces.flatMap((trace) => trace.y)),
  });
}

function racesChart(views, names) {
  const { title, factor } = scoreAxis(views[0]);
  const traces = views.map((view, k) => ({
    ...progressLine(view, factor, SERIES[k % SERIES.length]),
    name: literal(shorten(names[k], 40)),
  }));
  return plot(270, traces, {
    showlegend: true,
    xaxis: valueAxis("variants tried", traces.flatMap((trace) => trace.x)),
    yaxis: valueAxis(title, traces.flatMap((trace) => trace.y)),
  });
}

// Takes one [least, q1, median, q3, most] for each level, or null.
function boxes(fives, orientation) {
  const levels = [...fives.keys()].filter((k) => fives[k]);
  const part = (n) => levels.map((k) => fives[k][n]);
  return {
    type: "box",
    orientation,
    [orientation === "h" ? "y" : "x"]: levels,
    lowerfence: part(0),
    q1: part(1),
    median: part(2),
    q3: part(3),
    upperfence: part(4),
    width: 0.55,
    whiskerwidth: 0,
    line: { color: colour("data"), width: 1.4 },
    fillcolor: colour("data-wash"),
    hoverinfo: "skip",
  };
}

const bestDots = (x, y, lines) => ({
  x,
  y,
  mode: "markers",
  marker: { color: colour("best"), size: 8 },
  ...hover(lines),
});

function spreadsChart(views, names) {
  const fives = views.map((view) => view.spread.quantiles);
  const best = fives.map((five) => five[0]);
  const lines = fives.map((five) => `fastest ${time(five[0])}<br>median ${time(five[2])}`);
  const ticks = names.map((name) => literal(shorten(name, 48)));
  return plot(Math.max(270, 24 * views.length + 60), [boxes(fives, "h"), bestDots(best, [...best.keys()], lines)], {
    xaxis: valueAxis(`${[...new Set(views.map(origin))].join(" or ")} time (ms)`, fives.flat()),
    yaxis: { ...levelAxis(names), ticktext: ticks, range: [views.length - 0.5, -0.5] },
  });
}

function sharesChart(effects) {
  const shares = effects.map((effect) => effect.share);
  const bars = {
    type: "bar",
    orientation: "h",
    x: shares,
    y: [...shares.keys()],
    width: Math.min(0.7, 0.16 * shares.length),
    marker: { color: colour("data") },
    text: shares.map((share) => literal(percent(share))),
    textposition: "outside",
    cliponaxis: false,
    hoverinfo: "skip",
  };
  const names = effects.map((effect) => effect.name);
  return plot(270, [bars], {
    xaxis: { visible: false, range: [0, 1.2 * shares[0] || 1], fixedrange: true },
    yaxis: { ...levelAxis(names), range: [names.length - 0.5, -0.5], ticklabelstandoff: 6 },
  });
}

// All of a view's effects share one scale, so that their sizes can be compared by eye.
function effectCharts(view, effects) {
  const { title, factor } = scoreAxis(view);
  const all = scaled(effects.flatMap((effect) => [...effect.best, ...effect.quartiles.flat()]), factor);
  const yaxis = { ...valueAxis(title, all), fixedrange: true };
  const known = all.filter((value) => value != null).map(yaxis.type ? Math.log10 : Number);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const margin = (high - low) * 0.07 || Math.abs(high) * 0.07 || 1;
  yaxis.range = [low - margin, high + margin];
  return effects.map((effect) => {
    const best = scaled(effect.best, factor);
    const fives = effect.quartiles.map(
      (q, k) => q && scaled([Math.min(q[0], effect.best[k]), ...q, Math.max(q[2], effect.best[k])], factor),
    );
    const lines = effect.labels.map((label, k) =>
      [
        literal(`${effect.name} = ${label}`),
        `best ${number(best[k])}, median ${number(fives[k]?.[2])}`,
        `${count(effect.counts[k])} of ${count(effect.tried[k])} ran`,
      ].join("<br>"),
    );
    const traces = [boxes(fives, "v"), bestDots([...best.keys()], best, lines)];
    return plot(190, traces, { xaxis: levelAxis(effect.labels), yaxis });
  });
}

function heatChart(view, map) {
  const { title, factor } = scoreAxis(view);
  const best = map.best.map((row) => scaled(row, factor));
  const known = best.flat().filter((value) => value != null);
  const shade = Math.min(...known) > 0 ? Math.log : Number;
  const sign = data.files[view.file].objective.maximize ? 1 : -1;
  const merits = known.map((value) => sign * shade(value));
  const [worst, top] = [Math.min(...merits), Math.max(...merits)];
  const merit = (value) => (top > worst ? (sign * shade(value) - worst) / (top - worst) : 1);
  const z = best.map((row) => row.map((value) => (value == null ? null : merit(value))));
  const cells = best.flatMap((row, y) => row.map((value, x) => ({ x, y, value })));
  const roomy = map.x.labels.length <= 12 && map.y.labels.length <= 14;
  const marked = cells.filter(({ x, y, value }) => (value == null ? map.tried[y][x] : roomy));
  const describe = (value, x, y) =>
    [
      literal(`${map.x.name} = ${map.x.labels[x]}, ${map.y.name} = ${map.y.labels[y]}`),
      `${literal(title)}: ${number(value)}, the best of ${count(map.tried[y][x])}`,
    ].join("<br>");
  const heat = {
    type: "heatmap",
    z,
    zmin: 0,
    zmax: 1,
    xgap: 2,
    ygap: 2,
    colorscale: [[0, "#f3f1e4"], [0.45, "#bfe0cb"], [0.8, "#4fae93"], [1, "#075e4d"]],
    showscale: false,
    hoverongaps: false,
    ...hover(best.map((row, y) => row.map((value, x) => describe(value, x, y)))),
  };
  const ink = ({ x, y, value }) =>
    value == null ? colour("bad") : z[y][x] > 0.82 ? "#ffffff" : "#17261f";
  const labels = {
    x: marked.map((cell) => cell.x),
    y: marked.map((cell) => cell.y),
    mode: "text",
    text: marked.map((cell) => (cell.value == null ? "×" : number(cell.value, 3))),
    textfont: { color: marked.map(ink), size: 11 },
    hoverinfo: "skip",
  };
  return plot(320, [heat, labels], {
    xaxis: levelAxis(map.x.labels, map.x.name),
    yaxis: levelAxis(map.y.labels, map.y.name),
  });
}

function frontChart(view, front) {
  const { title, factor } = scoreAxis(view);
  const names = data.files[view.file].params;
  const y = scaled(front.y, factor);
  const lines = front.rows.map((row, k) =>
    [
      `row ${row}: ${number(y[k])} at ${number(front.x[k])}`,
      ...names.flatMap((name, p) => (front.params[k][p] === "" ? [] : `${name} = ${front.params[k][p]}`)),
    ].map(literal).join("<br>"),
  );
  const best = bestDots(front.x, y, lines);
  if (front.counts === 2)
    Object.assign(best, { mode: "lines+markers", line: { shape: "vh", color: colour("best") } });
  const traces = [cloud(front.dots_x, scaled(front.dots_y, factor)), best];
  return plot(320, traces, {
    xaxis: valueAxis(front.label, traces.flatMap((trace) => trace.x)),
    yaxis: valueAxis(title, traces.flatMap((trace) => trace.y)),
  });
}

function ranksChart(ranks, device) {
  const severalRuns = ranks[0].run !== ranks.at(-1).run;
  const names = ranks.map(({ run, rank }) => `${severalRuns ? `run ${run}, ` : ""}rank ${rank}`);
  const few = ranks.length <= 16;
  const series = [
    ["compiling", "compilers busy", "data"],
    ["running", `${device} busy`, "mark"],
    ["in_kernels", `${device} in kernels`, "best"],
  ];
  const describe = (rank, k, share) =>
    `${literal(`${names[k]} on ${rank.host}: ${percent(share)} of ${number(rank.wall_s, 3)} s`)}<br>` +
    `${plural(rank.compilers, "compiler")}, ${plural(rank.variants, "variant")}`;
  const traces = series.map(([key, name, shade]) => ({
    ...(few ? { type: "bar", cliponaxis: false } : { mode: "markers" }),
    ...(ranks.length <= 6 && {
      text: ranks.map((rank) => literal(percent(rank[key]))),
      textposition: "outside",
    }),
    name,
    y: ranks.map((rank) => rank[key]),
    marker: { color: colour(shade) },
    ...hover(ranks.map((rank, k) => describe(rank, k, rank[key]))),
  }));
  return plot(270, traces, {
    showlegend: true,
    bargap: ranks.length < 3 ? 0.5 : 0.25,
    xaxis: few ? levelAxis(names) : { title: "ranks, run by run", showgrid: false },
    yaxis: { title: "share of the rank's time", tickformat: ".0%", range: [0, 1.1] },
  });
}
