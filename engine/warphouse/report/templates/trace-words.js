// What the timeline's card says of steps, events and matches.

function lengthOf(step) {
  return step.to - step.from;
}

function typicalStep(steps) {
  const sound = steps.some((step) => !step.flaw) ? steps.filter((step) => !step.flaw) : steps;
  return sound.toSorted((a, b) => lengthOf(a) - lengthOf(b))[(sound.length - 1) >> 1];
}

function isKept(step, gpu) {
  return gpu.kept.some(([from, to]) => from <= step.from && to >= step.to);
}

function stepOptions(gpu) {
  const slowest = gpu.steps.reduce((most, step) => (lengthOf(step) > lengthOf(most) ? step : most), gpu.steps[0]);
  return gpu.steps.map((step) => {
    const ranks = gpu.steps.length > 2 ? [step === slowest && "slowest", step === gpu.typical && "typical"] : [];
    const words = [
      quantity(lengthOf(step) / 1e9, "s"),
      step.phase,
      ...ranks,
      step.flaw && "not in the means",
      !isKept(step, gpu) && "not whole in this page",
    ];
    return new Option(`step ${step.step}: ${words.filter(Boolean).join(", ")}`, step.step);
  });
}

function eventFacts({ row, at }, kinds) {
  const { kind, name, label, operator, bytes } = kinds[row.kinds[at]];
  const [start, time] = [row.starts[at] / 1e9, (row.ends[at] - row.starts[at]) / 1e9];
  const moved = bytes && `${quantity(bytes, "byte")}${time ? ` at ${quantity(bytes / time, "byte/s")}` : ""}`;
  const place = `${kind}, ${(start * 1e3).toLocaleString("en")} ms into the trace`;
  return {
    name,
    label,
    facts: [quantity(time, "s"), moved, place, operator && `launched by ${operator}`].filter(Boolean),
  };
}

// Each kind has its own total, as a range on the host and the gap during it are the same time.
function matchesText(matches, kinds, chosen) {
  if (!matches.length) return "No event of this GPU has that name.";
  const totals = [...Map.groupBy(matches, ({ row, at }) => kinds[row.kinds[at]].kind)].map(([kind, own]) => {
    const time = own.reduce((sum, { row, at }) => sum + row.ends[at] - row.starts[at], 0);
    return `${counted(own.length)} × ${kind}, ${quantity(time / 1e9, "s")} in all`;
  });
  const place = placeAmong(matches, chosen);
  return `${place < 0 ? "Found" : `Match ${counted(place + 1)} of ${counted(matches.length)}`}: ${totals.join("; ")}.`;
}

function eventLine(event, kinds) {
  const { name, label, facts } = eventFacts(event, kinds);
  const more = name === label ? facts : [...facts, name];
  return element("span", {}, element("strong", {}, label), ` · ${more.join(" · ")}`);
}

function placeAmong(events, event) {
  return events.findIndex(({ row, at }) => row === event?.row && at === event.at);
}
