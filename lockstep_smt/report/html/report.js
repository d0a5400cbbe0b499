"use strict";
// Users' names and values only ever go into textContent.
const all = (parent, selector) => [...parent.querySelectorAll(selector)];
const SVG = "http://www.w3.org/2000/svg";
const READABLE_SCALE = 0.7;

// Returns a function that marks where each run is.
function setUpGraph(card) {
  const canvas = card.querySelector(".canvas");
  const svg = canvas.querySelector("svg");
  const { width, height } = svg.viewBox.baseVal;
  const boxes = all(svg, ".box");
  const agents = new Map(all(svg, ".agent, .start").map((box) => [box.dataset.name, box]));
  const fitting = () => Math.min(1.3, (canvas.offsetWidth - 2) / width, (canvas.offsetHeight - 2) / height);
  let scale = 1;

  function zoom(wanted) {
    const x = (canvas.scrollLeft + canvas.clientWidth / 2) / canvas.scrollWidth;
    const y = (canvas.scrollTop + canvas.clientHeight / 2) / canvas.scrollHeight;
    scale = Math.min(3, Math.max(fitting(), wanted));
    svg.setAttribute("width", width * scale);
    svg.setAttribute("height", height * scale);
    canvas.scrollTo(x * canvas.scrollWidth - canvas.clientWidth / 2, y * canvas.scrollHeight - canvas.clientHeight / 2);
  }

  function reveal(box) {
    const inner = box.getBoundingClientRect();
    const outer = canvas.getBoundingClientRect();
    if (inner.left < outer.left || inner.right > outer.right || inner.top < outer.top || inner.bottom > outer.bottom) {
      canvas.scrollBy(
        (inner.left + inner.right - outer.left - outer.right) / 2,
        (inner.top + inner.bottom - outer.top - outer.bottom) / 2,
      );
    }
  }

  for (const button of all(card, "[data-zoom]")) {
    button.onclick = () => zoom(scale * { in: 1.4, out: 1 / 1.4, fit: 0 }[button.dataset.zoom]);
  }
  canvas.onpointermove = (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1) canvas.scrollBy(-event.movementX, -event.movementY);
  };
  card.querySelector(".show-fix")?.addEventListener("change", ({ target }) => {
    card.classList.toggle("unfixed", !target.checked);
  });
  card.querySelector(".find").oninput = ({ target }) => {
    const wanted = target.value.toLowerCase();
    const found = boxes.filter((box) => {
      return box.classList.toggle("found", wanted !== "" && box.dataset.name.toLowerCase().includes(wanted));
    });
    if (found.length === 0) return;
    zoom(Math.max(scale, READABLE_SCALE));
    reveal(found.find((box) => box.dataset.name.toLowerCase() === wanted) ?? found[0]);
  };

  // A large graph opens readable and at its first race, rather than whole and tiny.
  zoom(fitting() > 0.5 ? 0 : READABLE_SCALE);
  const first = svg.querySelector(".racing") ?? svg.querySelector(".start") ?? boxes[0];
  if (first) reveal(first);

  return (names) => {
    all(svg, ".marker").forEach((marker) => marker.remove());
    names.forEach((name, side) => {
      const box = agents.get(name);
      if (!box) return;
      const marker = box.appendChild(document.createElementNS(SVG, "g"));
      const corner = box.querySelector("rect").x.baseVal.value * (side ? -1 : 1);
      marker.setAttribute("class", `marker run-${"AB"[side]}`);
      marker.setAttribute("transform", `translate(${corner} -16)`);
      marker.appendChild(document.createElementNS(SVG, "circle")).setAttribute("r", 10);
      marker.appendChild(document.createElementNS(SVG, "text")).textContent = "AB"[side];
      if (side === 0) reveal(box);
    });
  };
}

// Returns a function that shows the current step again.
function setUpStepper(stepper, mark) {
  const frames = JSON.parse(stepper.dataset.frames);
  const list = stepper.querySelector(".steps");
  const rows = all(list, "tbody tr");
  const slider = stepper.querySelector("input");
  let at = 0;

  function show(wanted) {
    rows[at].removeAttribute("aria-current");
    at = slider.value = Math.max(0, Math.min(rows.length - 1, wanted));
    rows[at].setAttribute("aria-current", "step");
    all(stepper, ".state tbody tr").forEach((row, channel) => {
      const values = frames[at].values[channel];
      all(row, "td").forEach((cell, side) => (cell.textContent = values[side]));
      row.classList.toggle("differs", values[2]);
    });
    const top = rows[at].offsetTop;
    if (top < list.scrollTop + 30 || top + rows[at].offsetHeight > list.scrollTop + list.clientHeight) {
      list.scrollTop = top - list.clientHeight / 3;
    }
    mark(frames[at].agents);
  }

  rows.forEach((row, number) => (row.onclick = () => show(number)));
  slider.oninput = () => show(slider.valueAsNumber);
  for (const button of all(stepper, "[data-move]")) button.onclick = () => show(at + Number(button.dataset.move));
  stepper.step = (event) => {
    const wanted = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: Infinity };
    if (!(event.key in wanted) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(wanted[event.key]);
  };
  stepper.onkeydown = stepper.step;
  at = Math.max(0, rows.findIndex((row) => row.querySelector("th small")));
  return () => show(at);
}

for (const article of all(document, "article")) {
  const graph = article.querySelector(".graph");
  const steppers = all(article, ".stepper");
  steppers.forEach((stepper, number) => (stepper.hidden = number > 0));
  const mark = graph ? setUpGraph(graph) : () => {};
  const refresh = steppers.map((stepper) => setUpStepper(stepper, mark));
  refresh[0]?.();
  article.querySelector(".example")?.addEventListener("change", ({ target }) => {
    steppers.forEach((stepper, number) => (stepper.hidden = number !== target.selectedIndex));
    refresh[target.selectedIndex]();
  });
}

// With nothing focused, left and right step the runs that are on screen.
document.addEventListener("keydown", (event) => {
  if (event.target !== document.body || !["ArrowLeft", "ArrowRight"].includes(event.key)) return;
  const onScreen = all(document, ".stepper:not([hidden])").find((stepper) => {
    const { top, bottom } = stepper.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  onScreen?.step(event);
});
