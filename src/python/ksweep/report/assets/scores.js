// The cards for candidates and for solutions of PyTorch problems.

const NAMED_PROBLEMS = 5;

const referenceName = (file) => (file.has_modules ? "eager PyTorch" : "the reference");

function scoreColumns(scores, key) {
  const share = (value) => (value == null ? "–" : `${(100 * value).toFixed(1)}%`);
  const figure = (title, k, pick) => ({
    title,
    cell: (group) => {
      const at = group.at[k];
      const isPartial = at.problems > 0 && at.problems < group.problems;
      return [share(pick(at)), isPartial && el("span.soft", ` of ${plural(at.problems, "problem")}`)];
    },
  });
  return [
    { title: key, style: ".left.wrap", cell: ({ label }) => (label == null ? el("b", "overall") : shorten(label, 200)) },
    { title: "", style: ".left", cell: ({ label }) => key === "problem" && scores.flawed.includes(label) && el("span.tag.warn", "flawed") },
    { title: "problems", cell: (group) => count(group.problems) },
    { title: "attempts", cell: (group) => count(group.attempts) },
    { title: "correct", cell: (group) => count(group.correct) },
    ...scores.overall.at.flatMap(({ k }, n) => [
      figure(`pass@${k}`, n, (at) => at.pass),
      ...scores.ps.map((p, j) => figure(`fast_${p}@${k}`, n, (at) => at.fast[j])),
    ]),
  ];
}

function scoreNotes(scores, file) {
  const { flawed, left_out, without_baseline } = scores;
  const more = flawed.length > NAMED_PROBLEMS ? ` and ${count(flawed.length - NAMED_PROBLEMS)} more` : "";
  return [
    "pass@k is the chance that k of a problem's attempts hold a correct one, averaged over the problems that have k.",
    `For fast_p@k it must also be more than p times as fast as ${referenceName(file)}, by ${origin(scores)} times.`,
    left_out > 0 && `Left out ${plural(left_out, "row")}: only compiled, written by torch.compile, or of a problem that does not run.`,
    without_baseline > 0 && `Without a baseline's time, and so not counted as fast: ${plural(without_baseline, "correct attempt")}.`,
    flawed.length > 0 && `Flawed but counted: ${flawed.slice(0, NAMED_PROBLEMS).join(", ")}${more}.`,
  ];
}

function scoresCard(view, file) {
  const scores = file.scores.find((each) => !view.kind || (each.kind === view.kind && each.device === view.device));
  if (!scores) return null;
  return liveCard((choose) => {
    const k = chosen("by", scores.groupings);
    const { key, groups } = scores.groupings[k];
    const keys = scores.groupings.map((each) => `by ${shorten(each.key, 40)}`);
    const control = keys.length > 1 && menu("Grouping", keys, k, (by) => choose({ by }));
    const list = table(scoreColumns(scores, key), [scores.overall, ...(groups.length > 1 ? groups : [])]);
    const whose = data.files.length > 1 ? ` of ${file.label}` : "";
    return card("scores", `Scores${whose} on ${deviceName(scores)}`, scoreNotes(scores, file).filter(Boolean).join(" "), list, control);
  });
}

function problemCard(view) {
  if (view.problem == null) return null;
  return card("problem", "The problem", null, listing(data.texts[view.problem], PYTHON_TOKENS));
}
