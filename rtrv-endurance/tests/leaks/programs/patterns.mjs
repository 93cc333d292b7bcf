// Harder cases. Each name that begins with `leaky` keeps growing, and nothing else does.
// Usage: node patterns.mjs FOLDER [SNAPSHOTS] [healthy]
import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { writeHeapSnapshot } from "node:v8";

const [folder, snapshots = 4, healthy] = process.argv.slice(2);
const ROUND = 200;
const record = (id) => ({ id, text: `record ${id}` });
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

class Link {
  constructor(value, previous) {
    this.value = value;
    this.previous = previous;
    this.next = null;
  }
}

class List {
  head = null;
  tail = null;

  push(value) {
    const link = new Link(value, this.tail);
    if (this.tail) this.tail.next = link;
    else this.head = link;
    this.tail = link;
  }

  shift() {
    this.head = this.head.next;
    this.head.previous = null;
  }
}

export const leakyExport = new Set();
const leakyDictionary = {};
const leakyIntegers = [];
const leakyBuffers = [];
const leakyList = new List();
const leakyPromise = new Promise(() => {});
const leakyShared = [];
const bus = new EventEmitter().setMaxListeners(0);
const sessions = new Map(many(50, (id) => [`user ${id}`, { leakyLog: [], inbox: many(5, record) }]));
const state = { leakyCopy: [], frame: null };
const notes = new WeakMap();
let leakyChain = null;
let leakyText = "";

// These queues take longer to turn over than the program runs.
const slowQueue = many(20 * ROUND, record);
const slowList = new List();
for (const item of many(20 * ROUND, record)) slowList.push(item);
const cache = new Map(many(300, (id) => [`old ${id}`, record(id)]));
const ring = many(64, record);
const sharedQueue = many(2 * ROUND, record);
const numbers = many(1000, (id) => id);

function listener() {}

function leak(id) {
  leakyExport.add(record(id));
  leakyDictionary[`key ${id}`] = record(id);
  leakyIntegers.push(...many(10, (index) => index));
  leakyBuffers.push(Buffer.alloc(256));
  leakyList.push(record(id));
  leakyPromise.then(() => id);
  leakyShared.push(sharedQueue.at(-1));
  notes.set(leakyShared.at(-1), record(id));
  bus.on("leakyEvent", listener);
  sessions.get(`user ${id % 50}`).leakyLog.push(record(id));
  state.leakyCopy = [...state.leakyCopy, record(id)];
  const earlier = leakyChain;
  leakyChain = { recall: () => earlier };
  leakyText += `line ${id} at ${leakyText.length}\n`;
}

function churn(id) {
  for (const queue of [slowQueue, sharedQueue, sessions.get(`user ${id % 50}`).inbox]) {
    queue.push(record(id));
    queue.shift();
  }
  slowList.push(record(id));
  slowList.shift();
  cache.set(`new ${id}`, record(id));
  cache.delete(cache.keys().next().value);
  ring[id % ring.length] = record(id);
  numbers.push(id);
  numbers.shift();
  state.frame = many(100, record);
}

let next = 0;
for (let taken = 1; taken <= Number(snapshots); taken++) {
  for (let count = 0; count < ROUND; count++) {
    churn(next);
    if (!healthy) leak(next);
    next++;
  }
  await sleep(1);
  writeHeapSnapshot(`${folder}/${taken}.heapsnapshot`);
}
