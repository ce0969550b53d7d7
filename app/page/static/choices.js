// Keeps a preview's ticks through a reload, Back and a second tab. It stores random ids only.
// Without it, the address holds the ticks as they were when the form was last sent.
const key = `gieok-choices-${document.currentScript.dataset.preview}`;
document.currentScript.remove(); // so that any script element beside stored text is a fault
const form = document.querySelector("#preview");
const stored = () => JSON.parse(localStorage.getItem(key) ?? "{}");

function restore() {
  const choices = stored();
  for (const box of form.querySelectorAll(".ticks input")) {
    box.checked = choices[box.name]?.[box.value] ?? box.checked;
  }
  // What was unticked on the list's other pages.
  const kept = new Set(form.elements.kept.value.split(" ").filter(Boolean));
  for (const [id, ticked] of Object.entries(choices.erase ?? {})) {
    if (ticked) kept.delete(id);
    else kept.add(id);
  }
  form.elements.kept.value = [...kept].join(" ");
  form.querySelector("#spared")?.replaceChildren(kept.size);
}

function store({ target: box }) {
  if (!box.closest(".ticks")) return;
  const choices = stored();
  (choices[box.name] ??= {})[box.value] = box.checked;
  localStorage.setItem(key, JSON.stringify(choices));
  restore();
}

if (form) {
  restore();
  form.addEventListener("change", store);
  addEventListener("pageshow", restore);
  addEventListener("storage", restore);
} else {
  localStorage.removeItem(key); // this is its receipt
}
