// Puts the page together, and keeps the reader's choices in its address so that they last a reload.

const choices = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const chosen = (name, list) => (list[Number(choices[name])] ? Number(choices[name]) : 0);

function remember(changes) {
  Object.assign(choices, changes);
  history.replaceState(null, "", `#${new URLSearchParams(choices)}`);
}

// The cards of a row share its width.
function row(...cards) {
  const present = cards.filter(Boolean);
  if (present.length > 1)
    present.forEach((node) => node.classList.add(present.length === 2 ? "half" : "third"));
  return present;
}

function cardsOf(view, file) {
  const rows = [
    [winnerCard],
    [stepsCard],
    [spreadCard, progressCard, sharesCard],
    [heatCard, frontCard],
    [effectsCard],
    [leadersCard],
    [problemCard],
    [failuresCard, ranksCard],
    [methodCard],
  ];
  return rows.map((builders) => row(...builders.map((build) => build(view, file))));
}

function header(pick) {
  const links = { scores: "Scores", compare: "Compare", winner: "Winner", effects: "Parameters", leaders: "Leaders", code: "Code", problem: "Problem", failures: "Failures", ranks: "Ranks", method: "Method" };
  const link = ([id, text]) => {
    const go = (event) => {
      event.preventDefault();
      document.getElementById(id).scrollIntoView({ behavior: "smooth" });
    };
    return document.getElementById(id) && el("a", { href: `#${id}`, onclick: go }, text);
  };
  const names = viewNames(data.views);
  return el(
    "header",
    el(
      "div",
      el("span.brand", "ksweep"),
      el("nav", Object.entries(links).map(link)),
      data.watch && el("span.tag.good", "live"),
      names.length > 1 && menu("View", names, chosen("view", names), pick),
    ),
  );
}

function draw() {
  const view = data.views[chosen("view", data.views)];
  const file = data.files[view?.file ?? 0];
  const pick = (k) => {
    remember({ view: k, leader: 0 });
    draw();
  };
  const about = view ? [file.kernel !== file.name && file.kernel, view.workload !== "default" && view.workload, deviceName(view)] : [];
  const title = el("div.title", el("h1", file?.name ?? "No results yet"), el("p.soft", about.filter(Boolean).join(" · ")));
  const [overview, ...comparisons] = view ? compareCards(view, file, pick) : [];
  const main = el("main", view && scoresCard(view, file), overview, row(...comparisons), title, notices(view, file), view && cardsOf(view, file));
  const footer = el("footer", `Written by ksweep-report ${data.version} at ${date(data.written_s)} UTC.`);

  const { scrollY } = window;
  document.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
  document.querySelectorAll("body > :is(header, main, footer)").forEach((node) => node.remove());
  document.body.prepend(main, footer);
  document.body.prepend(header(pick));
  document.title = `${file?.name ?? "Waiting"} · ksweep`;
  window.scrollTo(0, scrollY);
}

// See write() in page.py.
function follow() {
  const script = el("script", { src: `${encodeURIComponent(data.watch.stamp)}?${Date.now()}` });
  script.onerror = () => location.reload();
  script.onload = () => {
    script.remove();
    if (window.lastWritten > data.written_s) location.reload();
    else setTimeout(follow, 1000 * data.watch.interval_s);
  };
  document.head.append(script);
}

draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
if (data.watch) setTimeout(follow, 1000 * data.watch.interval_s);
