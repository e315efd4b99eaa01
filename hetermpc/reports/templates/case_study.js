// Which graph and which relations are shown follows from the inputs by CSS alone, so it holds after Back too.
for (const graph of document.querySelectorAll(".graph")) {
  const nodes = [...graph.querySelectorAll(".node")];
  const edges = [...graph.querySelectorAll(".edge")];
  const labelOf = (id) => nodes.find((node) => node.dataset.node === id).querySelector("title").textContent;

  function listWeights(incoming) {
    const weighted = incoming.filter((edge) => edge.dataset.weight);
    weighted.sort((first, second) => second.dataset.weight - first.dataset.weight);
    const rows = weighted.map((edge) => {
      const row = document.querySelector("#weight-row").content.firstElementChild.cloneNode(true);
      const [weight, relation, source] = row.children;
      row.dataset.relation = edge.dataset.relation;
      weight.textContent = edge.dataset.weight;
      relation.textContent = edge.dataset.name;
      source.textContent = labelOf(edge.dataset.source);
      return row;
    });
    graph.querySelector(".weights").replaceChildren(...rows);
  }

  function choose(chosen) {
    nodes.forEach((node) => node.classList.toggle("chosen", node === chosen));
    edges.forEach((edge) => edge.classList.toggle("chosen", edge.dataset.target === chosen.dataset.node));
    graph.querySelector(".attender").textContent = labelOf(chosen.dataset.node);
    listWeights(edges.filter((edge) => edge.dataset.target === chosen.dataset.node));
  }

  for (const node of nodes) {
    node.addEventListener("click", () => choose(node));
    node.addEventListener("focus", () => choose(node));
  }
  const response = graph.querySelector(".node.response");
  choose(response);

  // A narrow screen shows a part of the drawing: let that be the response, whenever the drawing appears.
  const frame = graph.querySelector(".frame");
  new ResizeObserver(() => {
    const [inner, outer] = [response, frame].map((element) => element.getBoundingClientRect());
    frame.scrollLeft += inner.left + inner.width / 2 - (outer.left + outer.width / 2);
  }).observe(frame);
}
const thread = document.querySelector("#thread");
thread?.scrollTo(0, thread.scrollHeight);
