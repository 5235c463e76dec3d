"use strict";

const gallery = document.getElementById("gallery");
const scenes = document.getElementById("scenes");
const dialog = document.querySelector("dialog");
const control = (section, name) => section.querySelector(`[name="${name}"]`);

function applySwitches(section) {
  const off = [...section.querySelectorAll("input:not(:checked)")].map((input) => input.name);
  for (const path of section.querySelectorAll("path")) {
    path.classList.toggle("off", off.some((name) => path.classList.contains(name)));
  }
}

function applyFilters() {
  const chosen = [...gallery.querySelectorAll("select")].filter((select) => select.value);
  let shown = 0;
  for (const tile of gallery.querySelectorAll("figure")) {
    const kinds = JSON.parse(tile.dataset.kinds);
    tile.hidden =
      chosen.some((select) => !kinds[select.name].includes(select.value)) ||
      (control(gallery, "worst").checked && !tile.classList.contains("worst"));
    shown += !tile.hidden;
  }
  const wanted = control(gallery, "class").value;
  for (const path of gallery.querySelectorAll("path")) {
    path.classList.toggle("faint", Boolean(wanted) && path.dataset.class !== wanted);
  }
  gallery.querySelector("output").value = `${shown} shown`;
  document.getElementById("no-match").hidden = shown > 0;
}

for (const section of [gallery, scenes]) {
  section.addEventListener("change", () => applySwitches(section));
}
gallery.addEventListener("change", applyFilters);

for (const view of document.querySelectorAll(".view")) {
  view.addEventListener("click", () => {
    dialog.querySelector("div").replaceChildren(view.closest("figure").cloneNode(true));
    dialog.showModal();
  });
}
dialog.addEventListener("click", (event) => {
  if (!event.target.closest("figcaption")) dialog.close();
});
