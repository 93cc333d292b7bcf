// Zooms and pans by mouse, buttons and keys.

/** @param {bigint} length @param {number} share */
function part(length, share) {
  return BigInt(Math.round(Number(length) * share));
}

/** Scales the view's length, and keeps in place the instant at `anchor`, from 0 to 1. @param {number} factor */
function zoom(factor, anchor = 0.5) {
  const length = clamp(part(view.length, factor), 10n, wholeRun.length);
  show({ from: view.from + part(view.length - length, anchor), length });
}

/** @param {number} share */
function pan(share, from = view.from) {
  show({ from: from + part(view.length, share), length: view.length });
}

/** How far along the plot the pointer is, from 0 to 1. @param {MouseEvent} event */
function along(event) {
  return (event.clientX - byId("timeline").getBoundingClientRect().left - gutter()) / plotWidth();
}

/** `begin` gets where a drag starts, and returns what follows it. @param {HTMLElement} target @param {(start: number) => (now: number) => void} begin */
function onDrag(target, begin) {
  target.addEventListener("pointerdown", (down) => {
    if (down.button !== 0 || along(down) < 0) return;
    const follow = begin(along(down));
    target.setPointerCapture(down.pointerId);
    target.onpointermove = (move) => follow(along(move));
    target.onlostpointercapture = () => {
      target.onpointermove = null;
    };
    follow(along(down));
  });
}

/** @param {WheelEvent} event */
function onWheel(event) {
  const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
  // The wheel alone scrolls the page. A pinch on a touchpad comes with the control key.
  if (!isSideways && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  if (isSideways) pan(event.deltaX / plotWidth());
  else zoom(1.25 ** Math.sign(event.deltaY), along(event));
}

function connectControls() {
  /** @type {[id: string, keys: string[], act: () => void][]} */
  const actions = [
    ["zoom-in", ["+", "="], () => zoom(0.5)],
    ["zoom-out", ["-"], () => zoom(2)],
    ["earlier", ["ArrowLeft"], () => pan(-0.25)],
    ["later", ["ArrowRight"], () => pan(0.25)],
    ["whole", ["0"], () => show(wholeRun)],
    ["previous", ["p"], () => chooseNext(-1)],
    ["next", ["n"], () => chooseNext(1)],
  ];
  for (const [id, , act] of actions) byId(id).addEventListener("click", act);
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    actions.find(([, keys]) => keys.includes(event.key))?.[2]();
  });
  byId("timeline").addEventListener("wheel", onWheel, { passive: false });
  onDrag(byId("timeline"), (start) => {
    const from = view.from;
    return (now) => pan(start - now, from);
  });
  onDrag(byId("overview"), () => (now) => pan(-0.5, wholeRun.from + part(wholeRun.length, now)));
  window.addEventListener("resize", () => {
    // On paper the drawings are scaled, so that they show what the screen did.
    if (matchMedia("print").matches) return;
    drawOverview();
    show(view);
  });
}
