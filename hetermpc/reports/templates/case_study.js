const graphs = document.querySelectorAll(".graph");
for (const choice of document.querySelectorAll("[name=case]")) {
  choice.addEventListener("change", () => graphs.forEach((graph, index) => (graph.hidden = index !== +choice.value)));
}
for (const graph of graphs) {
  const nodes = graph.querySelectorAll(".node");
  const edges = graph.querySelectorAll(".edge");
  for (const node of nodes) {
    const choose = () => {
      nodes.forEach((other) => other.classList.toggle("chosen", other === node));
      edges.forEach((edge) => edge.classList.toggle("chosen", edge.dataset.target === node.dataset.node));
    };
    node.addEventListener("click", choose);
    node.addEventListener("focus", choose);
  }
  for (const box of graph.querySelectorAll(".legend input")) {
    box.addEventListener("change", () =>
      edges.forEach((edge) => edge.dataset.relation === box.value && edge.classList.toggle("off", !box.checked)),
    );
  }
}
const thread = document.querySelector("#thread");
thread?.scrollTo(0, thread.scrollHeight);
