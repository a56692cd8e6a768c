// Marking events as confirmed or false, and what the marks say about the sensitivity.

const marking = $("marking").elements;
let marksSaved = Promise.resolve();
let noted = null; // The event whose note is in the field.

const verdictTag = ({ verdict }) => make("span", { className: `verdict ${verdict}` }, verdict);

function showMarks({ marks }) {
  const byEvent = new Map(marks.map((mark) => [mark.event, mark]));
  for (const event of events) {
    if (event.mark) event.card.querySelector(".verdict").remove();
    event.mark = byEvent.get(event.id);
    if (event.mark) event.card.querySelector("time").after(verdictTag(event.mark));
  }
  $("no-marks").hidden = marks.length > 0;
  $("marked").replaceChildren(...marks.toReversed().map(markItem));
  showMarking();
  if (filters.mark.value) applyFilters();
  showTuning();
}

function markItem(mark) {
  const [lane, [start]] = [laneWith(mark.lane), mark.span];
  const event = events.find(({ id }) => id === mark.event);
  const missing = !lane
    ? "This run did not read that footage"
    : event && !event.near_miss
      ? ""
      : "No event in this run";
  const onclick = () => {
    if (event && !event.item.hidden) showEvent(event);
    else if (lane) showMoment(lane, leadIn(lane, start), { reason: mark.note });
    reveal();
  };
  const time = timeText({ clock: mark.lane[0] }, start);
  const where = [lane?.name ?? mark.video, missing].filter(Boolean).join(" · ");
  return cardItem({ kind: mark.kind, time, tag: verdictTag(mark), words: mark.note, where, onclick });
}

function showMarking() {
  const { event } = state;
  $("marking").hidden = !event;
  for (const verdict of ["confirmed", "false"])
    marking[verdict].ariaPressed = String(event?.mark?.verdict === verdict);
  if (noted !== event?.id) marking.note.value = event?.mark?.note ?? "";
  else if (document.activeElement !== marking.note && event?.mark) marking.note.value = event.mark.note;
  noted = event?.id;
}

// One after the other, so that a note and a verdict given in quick succession both arrive.
function saveMark(verdictAfter) {
  const [event, note] = [state.event, marking.note.value];
  marksSaved = marksSaved.then(async () => {
    const verdict = event && verdictAfter(event.mark?.verdict);
    if (verdict === undefined || !event) return;
    try {
      showMarks(await post("mark", { event: event.id, verdict, note }));
    } catch (error) {
      remark(`The mark was not saved: ${error.message}`);
    }
  });
}

async function showTuning() {
  if ($("marks").hidden) return;
  const table = await get("sensitivity").catch(() => null);
  $("tuning").hidden = !(table?.totals.confirmed || table?.totals.false);
  if ($("tuning").hidden) return;
  const { totals, current, rows, note } = table;
  const heads = ["Sensitivity", `Of ${totals.confirmed} confirmed`, `Of ${totals.false} false`];
  const cell = (value, max, optimum) =>
    make(
      "td",
      {},
      make("meter", { max: max || 1, value, optimum, low: max / 2, high: max / 2 }),
      String(value),
    );
  const row = ({ sensitivity, confirmed, false: wrong }) =>
    make(
      "tr",
      { className: sensitivity === current ? "current" : "" },
      make("th", { scope: "row" }, `${sensitivity}${sensitivity === current ? " (this run)" : ""}`),
      cell(confirmed, totals.confirmed, totals.confirmed),
      cell(wrong, totals.false, 0),
    );
  $("tuning")
    .querySelector("thead")
    .replaceChildren(make("tr", {}, ...heads.map((head) => make("th", {}, head))));
  $("tuning")
    .querySelector("tbody")
    .replaceChildren(...rows.map(row));
  $("tuning").querySelector("p").textContent = `To use one, run again with --set sensitivity=VALUE. ${note}`;
}

for (const [letter, verdict] of Object.entries({ c: "confirmed", f: "false" })) {
  shortcuts[letter] = marking[verdict].onclick = () =>
    saveMark((before) => (before === verdict ? "" : verdict));
}
marking.note.onchange = () => {
  if (!state.event?.mark) remark("Press Confirmed or False to keep the note.");
  saveMark((before) => before);
};
$("marking").onsubmit = () => (marking.note.blur(), false);
addEventListener("chosen", showMarking);
addEventListener("tab", showTuning);
// In turn with the saving, or an old list could arrive after a new mark and hide it.
addEventListener("loaded", () => {
  marksSaved = marksSaved.then(() => get("marks").then(showMarks)).catch((error) => remark(error.message));
});
