// A panel that leaks in four ways and has a queue that does not.
// Usage: node panel.js FOLDER [SNAPSHOTS] [SAMPLES_PER_ROUND]
const { EventEmitter } = require("node:events");
const { writeHeapSnapshot } = require("node:v8");

const [folder, snapshots = 3, samples = 500] = process.argv.slice(2);

class Sample {
  constructor(id) {
    this.id = id;
    this.label = `sample ${id}`;
    this.position = [id / 3, id / 7];
  }
}

function makeLogger() {
  const lines = [];
  return (line) => lines.push(line);
}

const panel = { history: [], byId: new Map(), log: makeLogger(), bus: new EventEmitter(), recent: [] };
globalThis.panel = panel;
panel.bus.setMaxListeners(0);
let next = 0;

function round() {
  for (let count = 0; count < Number(samples); count++) {
    const id = next++;
    panel.history.push(new Sample(id));
    panel.byId.set(id, { seen: Date.now() });
    panel.log(`got ${id}`);
    panel.bus.on("redraw", () => id);
    panel.recent.push(new Sample(id));
    if (panel.recent.length > 100) panel.recent.shift();
  }
}

let taken = 0;
const timer = setInterval(() => {
  round();
  writeHeapSnapshot(`${folder}/${++taken}.heapsnapshot`);
  if (taken === Number(snapshots)) clearInterval(timer);
}, 1);
