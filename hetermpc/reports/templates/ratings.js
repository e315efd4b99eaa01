const main = document.querySelector("main");
const items = [...main.querySelectorAll("article")];
const sheet = items[0].id.split("-")[0];
const questionsOf = (item) => [...item.querySelectorAll(".question")];
const answersOf = (item) => questionsOf(item).map((question) => question.querySelector(":checked")?.value ?? "");
const unfinished = () => items.filter((item) => !item.classList.contains("done"));

// A browser may refuse storage to a local file. The answers then last as long as the page is open.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    window.onbeforeunload = (event) => event.preventDefault();
  }
}

function update() {
  items.forEach((item) => item.classList.toggle("done", answersOf(item).every(Boolean)));
  document.querySelector("#progress").textContent = `${items.length - unfinished().length} of ${items.length} done`;
  const chosen = Object.fromEntries([...main.querySelectorAll(":checked")].map((input) => [input.name, input.value]));
  withStorage((storage) => storage.setItem(sheet, JSON.stringify(chosen)));
}

const saved = withStorage((storage) => JSON.parse(storage.getItem(sheet))) ?? {};
main.querySelectorAll("input").forEach((input) => (input.checked = saved[input.name] === input.value));
update();

main.addEventListener("change", ({ target }) => {
  if (main.dataset.kind === "ranking") {
    for (const other of target.closest("article").querySelectorAll(":checked")) {
      other.checked = other === target || other.value !== target.value; // each rank is given once
    }
  }
  update();
});

document.querySelector("#next").addEventListener("click", () => unfinished()[0]?.scrollIntoView());

document.querySelector("#clear").addEventListener("click", () => {
  if (confirm("Clear every answer, for a new rater? Save them first if they are needed.")) {
    main.querySelectorAll(":checked").forEach((input) => (input.checked = false));
    update();
  }
});

document.querySelector("#save").addEventListener("click", () => {
  const columns = questionsOf(items[0]).map((question) => question.dataset.column);
  const usable = (item) => main.dataset.kind !== "ranking" || item.classList.contains("done");
  const rows = items.map((item) => [item.id, ...answersOf(item).map((answer) => (usable(item) ? answer : ""))]);
  const link = document.createElement("a");
  const content = [["item", ...columns], ...rows].map((row) => row.join(",") + "\r\n");
  link.href = URL.createObjectURL(new Blob(content, { type: "text/csv" }));
  link.download = `ratings-${document.querySelector("#rater").value.trim() || "rater"}.csv`;
  link.click();
});
