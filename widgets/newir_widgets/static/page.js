// The entry for a saved page, which looks its answers up.

const answers = JSON.parse(document.querySelector('script[type="application/json"]').textContent);
const root = document.body.appendChild(document.createElement("div"));
root.classList.add("offline");

const workbench = new Workbench(root, (action) => {
  const patch = answers[JSON.stringify(action)] ?? { status: "This page does not hold that. A notebook can show it." };
  queueMicrotask(() => workbench.apply({ status: "", ...patch, answers: action }));
});
workbench.send(["workbench", "hello"]);
