// Asking the server, and the tabs of what only it can show.

// A file's name need not be well-formed text, which encodeURIComponent insists on.
const encoded = (value) =>
  [...String(value)]
    .map((letter) =>
      letter.isWellFormed() ? encodeURIComponent(letter) : `%${(letter.charCodeAt(0) & 255).toString(16)}`,
    )
    .join("");
const address = (what, query = {}) =>
  `api/${what}?${Object.entries(query)
    .map(([name, value]) => `${name}=${encoded(value)}`)
    .join("&")}`;

async function request(url, options) {
  const answer = await fetch(url, options).catch((error) => {
    throw error.name === "AbortError"
      ? error
      : new Error("“watchgraph review” has stopped. Start it again, and open the address that it prints.");
  });
  if (!answer.ok) throw new Error(await answer.text());
  return answer;
}

const get = async (what, query) => (await request(address(what, query))).json();
const post = async (what, body) =>
  (await request(`api/${what}`, { method: "POST", body: JSON.stringify(body) })).json();
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const fault = (error) => make("span", { className: "fault" }, error.message);

// A card like those of the events. `tag` stands at the end of its first line.
function cardItem({ kind, time, tag, words, where, picture, onclick }) {
  const span = (className, ...children) => make("span", { className }, ...children);
  const name = make("b", { className: "kind" }, kind.replaceAll("_", " "));
  const line = span("line", name, make("time", {}, time), tag);
  const text = span("text", line, span("reason", words), span("where", where));
  const image = picture ? [make("img", { src: picture, alt: "" })] : [];
  const card = make("a", { className: "card", role: "button", tabIndex: 0, onclick }, ...image, text);
  return make("li", {}, card);
}

const laneWith = ([clock, name]) => lanes.find(({ key }) => key[0] === clock && key[1] === name);
let filesByName;
addEventListener("loaded", () => {
  filesByName = new Map(lanes.flatMap((lane) => lane.files.map((file) => [file.name, file])));
});

function showTab(name) {
  for (const tab of $("tabs").children) {
    tab.ariaCurrent = tab.value === name ? "page" : null;
    $(tab.value).hidden = tab.value !== name;
  }
  announce("tab");
}
$("tabs").onclick = ({ target }) => target.value && showTab(target.value);

function skip(seconds) {
  const { lane, time, event } = state;
  if (!lane) return;
  const target = clamp(
    time + seconds,
    lane.files[0]?.start ?? lane.start,
    (lane.files.at(-1) ?? lane).end - 0.5,
  );
  const start = !playing || !player.paused || player.ended;
  remark("");
  playFootage(lane, nextFootage(lane, target) ?? target, start);
  select(event, lane, target);
}
$("back").onclick = () => skip(-10);
$("forward").onclick = () => skip(10);
addEventListener("chosen", () => ($("tools").hidden = !state.lane));
