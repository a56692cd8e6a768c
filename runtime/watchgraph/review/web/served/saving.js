// Saving the search's zone, line or rule in the site file, and deleting them from it.

const saving = $("saving").elements;
// A rule holds from now on, so the dates of a search are no part of it.
const ruleWords = () =>
  Object.fromEntries(Object.entries(searchWords()).filter(([word]) => word !== "from" && word !== "to"));

$("saving").onsubmit = async (submit) => {
  submit.preventDefault();
  const name = saving.title.value.trim();
  const isRule = submit.submitter === saving.rule || saving.shape.hidden;
  const isNew = isComplete() && !shape.name;
  const lane = isComplete() ? shape.lane : lanes.find(({ camera }) => camera === asking.camera.value);
  const { camera, ...words } = ruleWords();
  if (isComplete()) words[shape.kind === "zones" ? "in" : "cross"] = shape.name ?? name;
  const taken = [
    ...(isRule ? site.rules : []),
    ...(isNew
      ? savedShapes(lane)
          .filter(({ kind }) => kind === shape.kind)
          .map(({ name }) => name)
      : []),
  ];
  if (
    taken.some((other) => other.toLowerCase() === name.toLowerCase()) &&
    !confirm(`Replace “${name}” in the site file?`)
  )
    return;
  try {
    const entries = {
      ...(isNew && { [shape.kind]: { [name]: shape.points } }),
      ...(isRule && { rules: { [name]: words } }),
    };
    site = await post("save", { video: lane?.files[0]?.name ?? "", ...entries });
    if (isNew) setShape({ ...shape, name });
    listSiteEntries();
    const effect = isRule ? "raises an event for each match" : "draws it on clips and thumbnails";
    $("saved").replaceChildren(
      `Saved “${name}”. A run with `,
      make("code", {}, `--site ${site.path}`),
      ` ${effect}.`,
    );
    saving.title.value = "";
  } catch (error) {
    $("saved").replaceChildren(fault(error));
  }
};

function listSiteEntries() {
  const drawn = Object.entries(site.shapes).flatMap(([camera, own]) =>
    ["zones", "lines"].flatMap((kind) => Object.keys(own[kind]).map((name) => ({ kind, name, camera }))),
  );
  const items = [...drawn, ...site.rules.map((name) => ({ kind: "rules", name }))].map((entry) => {
    const title = `${entry.kind.slice(0, -1)} “${entry.name}”${entry.camera ? ` of ${entry.camera}` : ""}`;
    const onclick = () => deleteEntry(entry, title);
    const button = make("button", { className: "link", ariaLabel: `Delete the ${title}`, onclick }, "Delete");
    return make("li", {}, `${sentence(title)} `, button);
  });
  $("site-entries").hidden = !items.length;
  $("site-entries").lastChild.replaceChildren(...items);
}

async function deleteEntry(entry, title) {
  if (!confirm(`Delete the ${title} from the site file?`)) return;
  try {
    site = await post("delete", entry);
    // The shape that is asked about stays on the picture, so that it can be saved again.
    const isShown = shape?.kind === entry.kind && shape.name === entry.name;
    setShape(isShown ? { ...shape, name: undefined } : shape);
    $("saved").replaceChildren(`Deleted the ${title}.`);
  } catch (error) {
    $("saved").replaceChildren(fault(error));
  }
}
