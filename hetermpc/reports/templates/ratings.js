const main = document.querySelector("main");
const nameField = document.querySelector("#rater");
const earlierRaters = document.querySelector("#earlier");
const items = [...main.querySelectorAll("article")];
const sheet = items[0].id.split("-")[0];
const isRanking = main.dataset.kind === "ranking";

const questionsOf = (item) => [...item.querySelectorAll(".question")];
const answerOf = (question) => question.querySelector(":checked")?.value ?? "";
const answersOf = (item) => questionsOf(item).map(answerOf);
const unfinished = () => items.filter((item) => !item.classList.contains("done"));

// Each answer is a record of its own, {sheet, rater, question, answer}, so raters and tabs never overwrite each other.
// They are kept in IndexedDB: Chromium at times gives a local file an empty localStorage, and discards what it writes.
const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("hetermpc-ratings");
  const keyPath = ["sheet", "rater", "question"];
  request.onupgradeneeded = () => request.result.createObjectStore("answers", { keyPath });
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});
let stored = [];

// What belongs to this tab outlasts a reload: who is rating, and the records that the database has not yet confirmed.
const anonymous = () => ({ rater: `Rater ${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`, named: false });
const tab = { ...anonymous(), pending: [], ...withSession((storage) => JSON.parse(storage.getItem(sheet))) };
const rememberTab = () => withSession((storage) => storage.setItem(sheet, JSON.stringify(tab)));

function withSession(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // a browser may refuse all storage to a local file
  }
}

function answersBy(rater) {
  const records = [...stored, ...tab.pending].filter((record) => record.rater === rater);
  const latest = new Map(records.map((record) => [record.question, record.answer]));
  return new Map([...latest].filter(([, answer]) => answer));
}

function record(rater, question, answer) {
  tab.pending.push({ sheet, rater, question, answer });
}

function raters() {
  const names = new Set([...stored, ...tab.pending].map((record) => record.rater));
  return [...names].filter((name) => answersBy(name).size);
}

function draw() {
  const answers = answersBy(tab.rater);
  for (const input of main.querySelectorAll("input")) {
    input.checked = answers.get(input.name) === input.value;
  }
  items.forEach((item) => item.classList.toggle("done", answersOf(item).every(Boolean)));
  document.querySelector("#progress").textContent = `${items.length - unfinished().length} of ${items.length} done`;
  const others = raters().filter((name) => name !== tab.rater);
  earlierRaters.replaceChildren(earlierRaters.options[0], ...others.map((name) => new Option(name, name)));
  earlierRaters.disabled = !others.length;
  earlierRaters.selectedIndex = 0;
}

async function writeAndRead() {
  const transaction = (await database).transaction("answers", "readwrite");
  const store = transaction.objectStore("answers");
  const written = tab.pending.length;
  tab.pending.forEach((record) => store.put(record));
  const reading = store.getAll(IDBKeyRange.bound([sheet], [sheet, []]));
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  stored = reading.result;
  tab.pending.splice(0, written);
}

let queue = Promise.resolve();
function synchronize() {
  rememberTab();
  draw();
  const warning = document.querySelector("#warning");
  queue = queue
    .then(writeAndRead)
    .then(
      () => (warning.hidden = true),
      () => (warning.hidden = false),
    )
    .then(() => {
      rememberTab();
      draw();
    });
  return queue;
}

function rateAs(identity) {
  Object.assign(tab, identity);
  nameField.value = tab.named ? tab.rater : "";
  return synchronize();
}

function takeTypedName() {
  const typed = nameField.value.trim();
  if (typed === (tab.named ? tab.rater : "")) return;
  if (!typed) return rateAs(anonymous());
  const rater = raters().find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed;
  if (!tab.named) {
    // What was answered before the name was typed is this person's.
    for (const [question, answer] of answersBy(tab.rater)) {
      record(tab.rater, question, "");
      record(rater, question, answer);
    }
  }
  rateAs({ rater, named: true });
}

main.addEventListener("change", ({ target }) => {
  record(tab.rater, target.name, target.value);
  if (isRanking) {
    for (const question of questionsOf(target.closest("article"))) {
      if (question.contains(target)) continue;
      const rank = answerOf(question);
      record(tab.rater, question.querySelector("input").name, rank === target.value ? "" : rank); // each rank once
    }
  }
  synchronize();
});

nameField.addEventListener("change", takeTypedName);
addEventListener("pagehide", takeTypedName);
addEventListener("focus", synchronize); // another tab may have answered meanwhile
addEventListener("beforeunload", (event) => document.querySelector("#warning").hidden || event.preventDefault());
earlierRaters.addEventListener("change", () => rateAs({ rater: earlierRaters.value, named: true }));
document.querySelector("#next").addEventListener("click", () => unfinished()[0]?.scrollIntoView());

document.querySelector("#clear").addEventListener("click", () => {
  if (confirm("Clear all of your answers? Other raters keep theirs.")) {
    answersBy(tab.rater).forEach((_, question) => record(tab.rater, question, ""));
    synchronize();
  }
});

document.querySelector("#save").addEventListener("click", async () => {
  await rateAs({ named: true }); // these answers are now someone's, and the next name to be typed starts afresh
  const begun = unfinished().filter((item) => answersOf(item).some(Boolean));
  const numbers = begun.map((item) => items.indexOf(item) + 1).join(", ");
  if (isRanking && begun.length && !confirm(`These rankings are incomplete: ${numbers}. Save them as they are?`)) {
    return begun[0].scrollIntoView();
  }
  const columns = questionsOf(items[0]).map((question) => question.dataset.column);
  const rater = `"${tab.rater.replace(/^[=+@-]/, "'$&").replaceAll('"', '""')}"`; // text, to a spreadsheet
  const rows = [["item", ...columns, "rater"], ...items.map((item) => [item.id, ...answersOf(item), rater])];
  const lines = rows.map((row) => row.join(",") + "\r\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = `ratings-${tab.rater}.csv`;
  link.click();
});

rateAs({});
