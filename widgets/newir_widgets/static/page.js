// The entry for a saved page, which looks its answers up. See page.py.

const packed = Uint8Array.from(atob(document.querySelector('script[type="application/zlib"]').textContent), (letter) =>
  letter.charCodeAt(0),
);
const unpacking = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
const { patches, texts } = await new Response(unpacking).json();

// Nobody waits for these, so their absence needs no word.
const OPTIONAL = ["workbench turn", "workbench describe", "program inspect", "passes reveal"];

function answer([target, verb, ...rest]) {
  const patch = patches[JSON.stringify([target, verb === "describe" ? "select" : verb, ...rest])];
  if (!patch) return OPTIONAL.includes(`${target} ${verb}`) ? {} : { status: "Only a notebook can show that." };
  return Object.fromEntries(Object.entries(patch).map(([slot, x]) => [slot, typeof x === "number" ? texts[x] : x]));
}

const root = document.body.appendChild(document.createElement("div"));
root.classList.add("offline");
const workbench = new Workbench(root, ({ action, serial }) => {
  if (action) queueMicrotask(() => workbench.apply({ ...answer(action), serial }));
});
workbench.send(["workbench", "hello"]);
