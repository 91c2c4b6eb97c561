// A selection is a set of op numbers, written as ranges such as "7 0-3". The first is the main op.

const parsedRanges = new Map();

function ranges(text) {
  if (!parsedRanges.has(text)) {
    const pairs = text.split(" ").filter(Boolean).map((part) => part.split("-").map(Number));
    parsedRanges.set(text, pairs.map(([first, last = first]) => [first, last]));
  }
  return parsedRanges.get(text);
}

function membersOf(text) {
  const members = [];
  for (const [first, last] of ranges(text)) {
    for (let number = first; number <= last; number++) members[number] = true;
  }
  return members;
}

function meets(text, members) {
  return ranges(text ?? "").some(([first, last]) => {
    for (let number = first; number <= Math.min(last, members.length - 1); number++) {
      if (members[number]) return true;
    }
    return false;
  });
}

// Gives the class to every element that has one of the ops, and takes it from the rest.
function markOps(root, className, text) {
  const members = membersOf(text);
  for (const element of root.querySelectorAll("[data-ops], [data-also]")) {
    const { ops, also } = element.dataset;
    element.classList.toggle(className, meets(ops, members) || meets(also, members));
  }
}

// Among the elements that have a selected op, the best is one whose own main op is selected.
function bestMatch(elements, text) {
  const members = membersOf(text);
  const matches = [...elements].filter((element) => meets(element.dataset.ops, members));
  const mainOp = (element) => ranges(element.dataset.ops)[0][0];
  const lead = ranges(text)[0]?.[0];
  return matches.find((x) => mainOp(x) === lead) ?? matches.find((x) => members[mainOp(x)]) ?? matches[0];
}
