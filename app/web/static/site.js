// Every page works without this. It adds type-ahead, live progress and an early word on a file's size.

function typeAhead(input) {
  const list = Object.assign(document.createElement("ul"), { id: `${input.id}-names`, role: "listbox", hidden: true });
  list.ariaLabel = input.labels[0].textContent;
  input.after(list);
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  input.setAttribute("aria-controls", list.id);
  let active = -1;
  let asked = 0;

  function mark(place) {
    active = place;
    [...list.children].forEach((option, each) => (option.ariaSelected = each === place));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
    list.children[place]?.scrollIntoView({ block: "nearest" });
  }

  function show(names) {
    const option = (name, place) =>
      Object.assign(document.createElement("li"), { id: `${list.id}-${place}`, role: "option", textContent: name });
    list.replaceChildren(...names.map(option));
    list.hidden = !names.length;
    input.ariaExpanded = names.length > 0;
    mark(-1);
  }

  function close() {
    asked += 1;
    show([]);
  }

  async function suggest() {
    const turn = ++asked;
    const typed = [...input.form.querySelectorAll("[data-names]")].map((each) => [each.name, each.value]);
    const answer = await fetch(`/names/${input.name}?${new URLSearchParams(typed)}`);
    const names = answer.ok && !answer.redirected ? await answer.json() : [];
    if (turn === asked) show(names);
  }

  function pick(option) {
    input.value = option.textContent;
    close();
  }

  input.addEventListener("input", suggest);
  input.addEventListener("focus", suggest);
  input.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => {
    event.preventDefault();
    if (event.target.role === "option") pick(event.target);
  });
  input.addEventListener("keydown", (event) => {
    const count = list.children.length;
    if (event.key === "ArrowDown") count ? mark((active + 1) % count) : suggest();
    else if (event.key === "ArrowUp" && count) mark((Math.max(active, 0) + count - 1) % count);
    else if (["Enter", "Tab"].includes(event.key) && active >= 0) pick(list.children[active]);
    else if (event.key === "Escape") close();
    else return;
    if (event.key !== "Tab") event.preventDefault();
  });
}

async function watch(box) {
  const answer = await fetch(box.dataset.progress).catch(() => null);
  if (answer?.ok) {
    const job = answer.redirected ? {} : await answer.json();
    if (!job.running) return location.reload();
    box.querySelector("[role=status]").textContent = job.step;
    if (job.share !== null) box.querySelector("progress").value = job.share;
  }
  setTimeout(watch, 700, box);
}

document.querySelectorAll("[data-names]").forEach(typeAhead);
document.querySelectorAll("[data-progress]").forEach(watch);
document.querySelector("[aria-invalid]")?.focus();
for (const input of document.querySelectorAll("[data-most-mb]")) {
  input.addEventListener("change", () => {
    const fits = !(input.files[0]?.size > input.dataset.mostMb * 2 ** 20);
    input.setCustomValidity(fits ? "" : `The limit is ${input.dataset.mostMb} MB. Split the file, or save it as Parquet.`);
    input.reportValidity();
  });
}
