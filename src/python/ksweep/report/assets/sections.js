// The cards. Each takes a view and its file, and returns an element, or null with nothing to say.

const PAGE_ROWS = 256;

function card(id, title, note, body, controls) {
  const head = el("div.head", el("h2", title), controls && el("div.controls", controls));
  return el("section.card", { id }, head, note && el("p.note", note), body);
}

// A card that draws itself again when one of its controls sets a choice.
function liveCard(build) {
  let node;
  const choose = (changes) => {
    remember(changes);
    const focused = [...node.querySelectorAll("select, button")].indexOf(document.activeElement);
    const fresh = build(choose);
    fresh.className = node.className;
    node.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
    node.replaceWith(fresh);
    node = fresh;
    node.querySelectorAll("select, button")[focused]?.focus({ preventScroll: true });
  };
  node = build(choose);
  return node;
}

const finalTime = (leader) => leader?.final?.time_ms ?? leader?.time_ms;
const finalScore = (leader) => leader?.final?.score ?? leader?.score;
const speedUp = (leader) => leader?.reference_ms != null && `${number(leader.reference_ms / leader.time_ms, 3)}×`;
const tiesOf = (view) => view.leaders.slice(1).filter((leader) => leader.final?.tied).length;
const chips = (file, leader) =>
  el("div.chips", file.params.map((name, p) => leader.params[p] !== "" && el("span.chip", `${name} = `, el("b", leader.params[p]))));

function notices(view, file) {
  const lines = data.awaited.map((path) => `Waiting for ${path}.`);
  if (view?.kind === "host")
    lines.push("These are CPU times, from the host device. They say nothing about speed on a GPU.");
  if (view?.kind === "recorded")
    lines.push("These times are recorded: they were imported or replayed, not measured by this run.");
  for (const each of data.files) {
    const state = data.watch ? "This page follows it." : "Running it again resumes it.";
    if (!each.complete) lines.push(`The sweep of ${each.label} has not finished. ${state}`);
    if (each.journal_is_newer) lines.push(`The journal of ${each.label} holds newer rows than these. ${data.watch ? "" : each.how_to_gather}`);
    if (!each.rows) lines.push(`${each.label} has no variants yet.`);
  }
  if (view?.is_brief)
    lines.push(`Among so many workloads this one is shown in brief. For all of it: ksweep-report ${file.path} --workload ${view.workload}`);
  if (view && view.verified < view.ok)
    lines.push(
      view.verified
        ? `${plural(view.ok - view.verified, "timed variant")} not verified.`
        : "Nothing was verified: a fast variant may be a wrong one.",
    );
  if (view?.fragile)
    lines.push(`${plural(view.fragile, "variant")} wrong on inputs of other signs or scales.`);
  const flaws = [
    "The problem is random, so only a solution that draws the same numbers can pass.",
    "The problem's output does not depend on its inputs, within the tolerance.",
    "The problem's output is so small that zeros would pass for it in KernelBench.",
    "The problem's inputs never change, so a solution that remembers its answer would pass.",
    "The problem itself does not run, so its solutions were not judged.",
  ];
  lines.push(...flaws.filter((_, bit) => (view?.flaws >> bit) & 1));
  if (view?.leaders[0]?.own_share === 0) lines.push("The winner runs no kernel of its own.");
  if (view?.throttled)
    lines.push(`The GPU slowed itself down while timing ${plural(view.throttled, "variant")}.`);
  if (view && !view.leaders.length)
    lines.push(
      view.ok
        ? `No variant has a value for the objective, ${file.objective.expression}.`
        : view.compiled
          ? `${plural(view.compiled, "variant")} compiled and none timed: ksweep run measures them.`
          : "No variant succeeded.",
    );
  return lines.length > 0 && el("div.notice", { role: "note" }, lines.map((line) => el("p", line)));
}

function winnerCard(view, file) {
  const [winner] = view.leaders;
  if (!winner) return null;
  const { final } = winner;
  const ms = finalTime(winner);
  const stat = (value, label) => el("div", el("b", value), el("span.label", label));
  const ratio = (other) => `${number(other / winner.time_ms, 3)}×`;
  const { expression } = file.objective;
  const metrics = file.metrics
    .map((name, m) => [name, winner.metrics[m]])
    .filter(([name, value]) => name !== expression && value != null);
  if (expression !== "time_ms" && finalScore(winner) != null)
    metrics.unshift([expression, finalScore(winner)]);
  const headline = el(
    "div",
    el("p.label", `Winner, row ${winner.row} · ${origin(view)} time`),
    el("p.big", time(ms)),
    el("p.label", final ? `95% interval ${time(final.time_low_ms, ms)} to ${time(final.time_high_ms, ms)}` : "measured in the sweep only"),
  );
  const stats = el(
    "div.stats",
    metrics.slice(0, 2).map(([name, value]) => stat(number(value), shorten(name, 30))),
    view.spread && stat(ratio(view.spread.quantiles[2]), "the median variant's speed"),
    winner.reference_ms != null && stat(ratio(winner.reference_ms), `${referenceName(file)}'s speed`),
    winner.torch_compile_ms != null && stat(ratio(winner.torch_compile_ms), "torch.compile's speed"),
    winner.own_share != null && stat(percent(winner.own_share), "of its time in its own kernels"),
    final && stat(count(tiesOf(view)), "tied with it"),
    stat(`${count(view.ok)} of ${count(view.rows)}`, view.verified === view.ok ? "ran and verified" : "ran"),
  );
  return el("section.card", { id: "winner" }, headline, stats, chips(file, winner));
}

function stepsCard(view, file) {
  if (!view.steps.length) return null;
  const total = view.steps.reduce((sum, step) => sum + step.time_ms, 0);
  const shape = (name) => ({
    title: name,
    cell: (step) => step[`${name}_x`] > 0 && [..."xyz"].map((axis) => step[`${name}_${axis}`]).join(" × "),
  });
  const columns = [
    { title: "step", cell: (step) => String(step.step) },
    { title: "kernel", style: ".left.wrap.mono", cell: (step) => shorten(step.kernel, 200) },
    { title: "", style: ".left", cell: (step) => (step.grid_x == null ? "host function" : step.cooperative && "cooperative") },
    { title: "whose", style: ".left", cell: (step) => file.has_modules && (step.own ? "its own" : "a library's") },
    { title: "runs", cell: (step) => count(step.count) },
    ...["grid", "block", "cluster"].map(shape),
    { title: "dynamic shared (B)", cell: (step) => step.shared_bytes > 0 && count(step.shared_bytes) },
    { title: `${origin(view)} time`, cell: (step) => time(step.time_ms, total) },
    { title: "share", cell: (step) => step.time_ms != null && total > 0 && percent(step.time_ms / total) },
  ];
  const note = "A step's time is that of all its runs. Steps are timed apart from the whole, so they need not add up to it.";
  return card("steps", "The winner's steps", note, table(columns, view.steps));
}

function spreadCard(view) {
  if (!view.spread) return null;
  const { near_best, quantiles } = view.spread;
  const note = `${count(near_best)} within 5% of the fastest; the slowest is at ${number(quantiles[4] / quantiles[0], 3)}×.`;
  return card("spread", "Spread of times", note, spreadChart(view));
}

function progressCard(view) {
  if (!view.analysis) return null;
  const { x, dots_x } = view.analysis.progress;
  const sampled = dots_x.length < view.analysis.scored ? " Dots are a sample." : "";
  const note = `The best came after ${count(x.at(-1))} of ${count(view.rows)}.${sampled}`;
  return card("progress", "Best so far", note, progressChart(view));
}

function sharesCard(view) {
  const effects = view.analysis?.effects;
  if (!effects?.length) return null;
  const note = `Share of the variance in ${scoreAxis(view).noun} that each explains alone.`;
  return card("shares", "Parameters that matter", note, sharesChart(effects.slice(0, 12)));
}

function effectsCard(view) {
  const effects = view.analysis?.effects;
  if (!effects?.length) return null;
  const charts = effectCharts(view, effects).map((chart, k) =>
    el("div", el("h3", effects[k].name, el("span.soft", percent(effects[k].share))), chart),
  );
  const note = "For each value, the dot is its best variant, and the box the middle half of them.";
  return card("effects", "Each parameter's effect", note, el("div.multiples", charts));
}

function heatCard(view) {
  const maps = view.analysis?.heat_maps;
  if (!maps?.length) return null;
  return liveCard((choose) => {
    const k = chosen("pair", maps);
    const pairs = maps.map((map) => `${map.x.name} × ${map.y.name}`);
    const note = `The best ${scoreAxis(view).title} in each cell; darker is better. × marks where all failed.`;
    const control = maps.length > 1 && menu("Parameters", pairs, k, (pair) => choose({ pair }));
    return card("heat", "Two parameters together", note, heatChart(view, maps[k]), control);
  });
}

function frontCard(view) {
  const fronts = view.analysis?.trade_offs;
  if (!fronts?.length) return null;
  return liveCard((choose) => {
    const k = chosen("front", fronts);
    const { size, counts } = fronts[k];
    const note = `${plural(size, "variant")} that no other beats on ${counts > 2 ? `all ${counts} objectives` : "both counts"}.`;
    const labels = fronts.map((front) => `against ${front.label}`);
    const control = fronts.length > 1 && menu("Second axis", labels, k, (front) => choose({ front }));
    return card("pareto", "Pareto front", note, frontChart(view, fronts[k]), control);
  });
}

function intervalBar(leaders) {
  const ends = leaders.flatMap(({ final }) => (final ? [final.score_low, final.score_high] : []));
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const at = (value) => `${high > low ? (100 * (value - low)) / (high - low) : 50}%`;
  return ({ final }) =>
    final &&
    el(
      final.tied ? "div.range.good" : "div.range",
      { title: `${number(final.score_low)} to ${number(final.score_high)}` },
      el("i", { style: { left: at(final.score_low), right: `calc(100% - ${at(final.score_high)})` } }),
      el("b", { style: { left: at(final.score) } }),
    );
}

function leaderColumns(view, file) {
  const [winner] = view.leaders;
  const { expression } = file.objective;
  const verdict = (leader, k) => [
    k === 0 ? el("span.tag.good", "winner") : leader.final?.tied && el("span.tag.good", "tied"),
    leader.throttled && el("span.tag.warn", "throttled"),
    leader.fragile && el("span.tag.warn", "not robust"),
    leader.own_share === 0 && el("span.tag.warn", "no kernel of its own"),
    view.verified > 0 && !leader.verified && el("span.tag.warn", "not verified"),
  ];
  const varies = (p) => view.leaders.length === 1 || view.leaders.some((l) => l.params[p] !== winner.params[p]);
  const param = (name, p) => ({
    title: name,
    style: ".mono",
    cell: ({ params }) => varies(p) && el(params[p] === winner.params[p] ? "span" : "span.differs", shorten(params[p], 40)),
  });
  return [
    { title: "row", cell: (leader) => String(leader.row) },
    { title: "", style: ".left", cell: verdict },
    { title: `${origin(view)} time`, cell: (leader) => time(finalTime(leader), finalTime(winner)) },
    { title: expression, cell: (leader) => expression !== "time_ms" && number(finalScore(leader)) },
    { title: "speed-up", cell: (leader) => file.has_modules && speedUp(leader) },
    { title: "own share", cell: (leader) => percent(leader.own_share) },
    { title: "95% interval", style: ".left", cell: intervalBar(view.leaders) },
    ...file.params.map(param),
    ...file.metrics.map((name, m) => ({ title: name, cell: (l) => name !== expression && number(l.metrics[m]) })),
    { title: "energy (J)", cell: (leader) => expression !== "energy_j" && number(leader.energy_j) },
    { title: "registers", cell: (leader) => count(leader.registers) },
    { title: "shared (B)", cell: (leader) => count(leader.shared_bytes) },
    { title: "spills (B)", cell: (leader) => leader.spill_store_bytes > 0 && count(leader.spill_store_bytes) },
    { title: "occupancy", cell: (leader) => percent(leader.occupancy) },
  ];
}

function codeCard(leader, file, choose) {
  const titles = { source: "Source", ptx: "PTX", log: "Log" };
  const kinds = Object.keys(leader.texts ?? {});
  const kind = kinds.includes(choices.text) ? choices.text : kinds[0];
  const title = `Row ${leader.row}`;
  if (!kind) {
    const note = leader.texts ? "The file holds no source or PTX for it." : `Left out to keep this page small: ksweep show ${file.path} --row ${leader.row} --source`;
    return el("div", { id: "code" }, el("div.head", el("h2", title)), el("p.note", note));
  }
  const text = data.texts[leader.texts[kind]];
  const tabs = kinds.map((name) =>
    el("button", { "aria-pressed": name === kind, onclick: () => choose({ text: name }) }, titles[name]),
  );
  const save = () => {
    const href = URL.createObjectURL(new Blob([text]));
    el("a", { href, download: `row-${leader.row}.${kind !== "source" ? kind : file.has_modules ? "py" : "txt"}` }).click();
  };
  const tokens = kind === "source" && file.has_modules ? PYTHON_TOKENS : kind !== "log" && TOKENS;
  const built = leader.compiler && (file.has_modules ? `Run with ${leader.compiler}` : `Compiled by ${[leader.compiler, ...leader.options].join(" ")}`);
  const controls = el("div.controls", tabs, el("button", { onclick: save }, "Save"));
  return el("div", { id: "code" }, el("div.head", el("h2", title), controls), built && el("p.note", built), listing(text, tokens));
}

function leadersCard(view, file) {
  if (!view.leaders.length) return null;
  const method = view.leaders[0].final
    ? "Those with an interval were measured again, in turns; the tied ones cannot be told from the winner."
    : "They were not measured again, so ties are not known.";
  return liveCard((choose) => {
    const k = chosen("leader", view.leaders);
    const list = table(leaderColumns(view, file), view.leaders, k, (leader) => choose({ leader }));
    const body = [list, codeCard(view.leaders[k], file, choose)];
    return card("leaders", "Leading variants", `${method} Pick one to read its code.`, body);
  });
}

function failuresCard(view) {
  const total = view.failures.reduce((sum, failure) => sum + failure.count, 0);
  const body = view.failures.map(({ status, count: n, reasons }) => {
    const rest = n - reasons.reduce((sum, reason) => sum + reason.count, 0);
    const bar = el("i", { style: { width: `${(100 * n) / view.failures[0].count}%` } });
    return [
      el("div.failure", el("span.mono", status), bar, el("b", count(n))),
      reasons.map(({ reason, row, log, count: alike }) =>
        el("details", el("summary", `${count(alike)} like row ${row}: ${reason || "no reason recorded"}`), el("pre", log)),
      ),
      rest > 0 && el("p.rest", `${count(rest)} more, not sorted by reason`),
    ];
  });
  const note = total ? `${count(total)} of ${plural(view.rows, "variant")} failed.` : "No variant failed.";
  return card("failures", "Failures by reason", note, el("div.scroll", body));
}

function ranksCard(view, file) {
  if (!file.ranks.length) return null;
  const onGpu = file.devices.some((device) => device.kind === "cuda");
  const note = "Over the whole file. Busy compilers beside an idle device call for more cores.";
  return card("ranks", "Use of each rank", note, ranksChart(file.ranks, onGpu ? "GPU" : "host device"));
}

function methodCard(view, file) {
  const fact = (term, text) => [el("dt", term), el("dd", text)];
  const { expression, maximize } = file.objective;
  const device = ({ kind, name, driver, count: n }) => `${n} × ${name} (${[kind, driver].filter(Boolean).join(", ")})`;
  const run = (each) => {
    const parts = [
      each.start_s > 0 && `${date(each.start_s)} UTC, ${number(each.end_s - each.start_s, 3)} s`,
      each.ranks > 0 && plural(each.ranks, "rank"),
      each.strategy,
      each.nvrtc_version && `NVRTC ${each.nvrtc_version}`,
      each.nvcc_version && `nvcc ${each.nvcc_version}`,
      each.slurm_job && `Slurm job ${each.slurm_job}`,
    ];
    return [el("code", each.command), el("p.soft", parts.filter(Boolean).join(" · "))];
  };
  const facts = el(
    "dl",
    fact("File", file.path),
    fact("Objective", `${maximize ? "maximise" : "minimise"} ${expression}`),
    file.devices.map((each) => fact("Device", device(each))),
    file.runs.map((each, k) => fact(`Run ${k}`, run(each))),
  );
  const job = file.job && el("details", el("summary", "The job file"), el("pre", file.job));
  return card("method", "How it was measured", null, [el("div.scroll", facts), job]);
}

// The words that tell each view from the others.
function viewNames(views) {
  const parts = [(each) => data.files[each.file].label, (each) => each.workload, deviceName];
  const telling = parts.filter((part) => views.some((other) => part(other) !== part(views[0])));
  return views.map((view) => (telling.length ? telling : parts.slice(0, 1)).map((part) => part(view)).join(" · "));
}

// A card whose table is drawn a page at a time, starting with that of the selected item.
function pagedCard(id, title, note, columns, items, selected, pick) {
  const starts = [...Array(Math.ceil(items.length / PAGE_ROWS)).keys()].map((k) => k * PAGE_ROWS);
  const labels = starts.map((at) => `${count(at + 1)} to ${count(Math.min(at + PAGE_ROWS, items.length))}`);
  let page = Math.floor(selected / PAGE_ROWS);
  return liveCard((choose) => {
    const at = starts[page];
    const turn = (k) => {
      page = k;
      choose({});
    };
    const list = table(columns, items.slice(at, at + PAGE_ROWS), selected - at, (k) => pick(at + k));
    return card(id, title, note, list, starts.length > 1 && menu("Page", labels, page, turn));
  });
}

function compareCards(view, file, pick) {
  if (data.views.length < 2) return [];
  const fileOf = (each) => data.files[each.file];
  // See kinship.py. A timer of 0 is not known.
  const sameWork = (a, b) => (a.file === b.file ? a.workload === b.workload : a.marks.some((mark) => b.marks.includes(mark)));
  const sameMethod = (a, b) => a && b && a[1] === b[1] && (a[0] === b[0] || !a[0] || !b[0]);
  const comparable = (a, b) => sameWork(a, b) && a.kind === b.kind && a.device === b.device && sameMethod(a.method, b.method);
  const against = (each) => {
    const [mine, theirs] = [finalTime(view.leaders[0]), finalTime(each.leaders[0])];
    return each !== view && comparable(each, view) && mine && theirs && `${number(theirs / mine, 3)}×`;
  };
  const objective = (each) => {
    const { expression } = fileOf(each).objective;
    return expression !== "time_ms" && each.leaders[0] && `${number(finalScore(each.leaders[0]))} ${expression}`;
  };
  const winner = (each) =>
    fileOf(each).params.flatMap((name, p) => (each.leaders[0].params[p] === "" ? [] : `${name}=${each.leaders[0].params[p]}`)).join(" ");
  const columns = [
    { title: "file", style: ".left", cell: (each) => data.files.length > 1 && fileOf(each).label },
    { title: file.has_modules ? "problem" : "workload", style: ".left", cell: (each) => each.workload !== "default" && each.workload },
    { title: "device", style: ".left", cell: deviceName },
    { title: "ran", cell: (each) => `${count(each.ok)} of ${count(each.rows)}` },
    { title: "winner's time", cell: (each) => time(finalTime(each.leaders[0])) },
    { title: "speed-up", cell: (each) => fileOf(each).has_modules && speedUp(each.leaders[0]) },
    { title: "over the chosen", cell: against },
    { title: "objective", cell: objective },
    { title: "winner", style: ".left.wrap.mono", cell: (each) => each.leaders[0] && winner(each) },
  ];
  const note = "Pick one to see it below. Ratios are given only for the same work, timed in the same way on one device model.";
  const cards = [pagedCard("compare", "Side by side", note, columns, data.views, data.views.indexOf(view), pick)];

  const timed = data.views.filter((each) => each.spread && (sameWork(each, view) || (data.views.length <= 24 && each.file === view.file)));
  const rivals = data.views.filter(
    (each) => each.analysis && comparable(each, view) && fileOf(each).objective.expression === file.objective.expression,
  );
  if (timed.length > 1)
    cards.push(card("spreads", "Spreads compared", "From the fastest to the slowest; the box is the middle half.", spreadsChart(timed, viewNames(timed))));
  if (rivals.length > 1)
    cards.push(card("races", "Searches compared", `The best so far on ${deviceName(view)}.`, racesChart(rivals, viewNames(rivals))));
  return cards;
}
