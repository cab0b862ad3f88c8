// The twin of roads.tiny.
"use strict";

const SIDE = 90;
let seed = 11;

function random(limit) {
  seed = (seed * 16807) % 2147483647;
  return seed % limit;
}

class Heap {
  constructor(before) {
    this.items = [];
    this.before = before;
  }

  add(item) {
    const { items } = this;
    let at = items.length;
    items.push(item);
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (!this.before(item, items[parent])) break;
      items[at] = items[parent];
      at = parent;
    }
    items[at] = item;
  }

  take() {
    const { items } = this;
    const first = items[0];
    const last = items.pop();
    if (items.length === 0) return first;
    let at = 0;
    while (2 * at + 1 < items.length) {
      let child = 2 * at + 1;
      if (child + 1 < items.length && this.before(items[child + 1], items[child])) child++;
      if (!this.before(items[child], last)) break;
      items[at] = items[child];
      at = child;
    }
    items[at] = last;
    return first;
  }
}

function mergeSort(items, key) {
  if (items.length < 2) return items;
  const middle = Math.ceil(items.length / 2);
  const left = mergeSort(items.slice(0, middle), key);
  const right = mergeSort(items.slice(middle), key);
  const merged = [];
  let taken = 0;
  for (const item of left) {
    while (taken < right.length && key(right[taken]) < key(item)) merged.push(right[taken++]);
    merged.push(item);
  }
  while (taken < right.length) merged.push(right[taken++]);
  return merged;
}

function crowFlies(a, b) {
  const dx = a.x - b.x;
  const dy = a.y - b.y;
  return Math.floor(Math.sqrt(dx * dx + dy * dy));
}

function buildMap() {
  const towns = [];
  const roads = [];
  function connect(from, to) {
    if (random(10) === 0) return;
    const road = { from, to, cost: crowFlies(from, to) + 1 + random(120) };
    roads.push(road);
    from.roads.push(road);
    to.roads.push(road);
  }
  for (let id = 0; id < SIDE * SIDE; id++) {
    const x = (id % SIDE) * 100 + random(80);
    const y = Math.floor(id / SIDE) * 100 + random(80);
    const town = { id, x, y, roads: [] };
    towns.push(town);
    if (id % SIDE > 0) connect(town, towns[id - 1]);
    if (id >= SIDE) connect(town, towns[id - SIDE]);
    if (id % SIDE > 0 && id >= SIDE && random(4) === 0) connect(town, towns[id - SIDE - 1]);
  }
  return { towns, roads };
}

const otherEnd = (road, town) => (road.from === town ? road.to : road.from);

function findRoute(map, start, goal) {
  const best = new Array(map.towns.length).fill(null);
  const open = new Heap((a, b) => a.estimate < b.estimate);
  best[start.id] = { town: start, cost: 0, estimate: 0, previous: null };
  open.add(best[start.id]);
  while (open.items.length > 0) {
    const step = open.take();
    if (step.town === goal) return step;
    if (best[step.town.id] !== step) continue;
    for (const road of step.town.roads) {
      const town = otherEnd(road, step.town);
      const cost = step.cost + road.cost;
      const known = best[town.id];
      if (known !== null && known.cost <= cost) continue;
      best[town.id] = { town, cost, estimate: cost + crowFlies(town, goal), previous: step };
      open.add(best[town.id]);
    }
  }
  return null;
}

function spanningCost(map) {
  const leaders = map.towns.map((town) => town.id);
  function leaderOf(id) {
    while (leaders[id] !== id) {
      leaders[id] = leaders[leaders[id]];
      id = leaders[id];
    }
    return id;
  }
  let total = 0;
  for (const road of mergeSort(map.roads, (road) => road.cost)) {
    const a = leaderOf(road.from.id);
    const b = leaderOf(road.to.id);
    if (a === b) continue;
    leaders[a] = b;
    total += road.cost;
  }
  return total;
}

function mostHops(map, start) {
  const hops = new Array(map.towns.length).fill(-1);
  hops[start.id] = 0;
  const queue = [start];
  let most = 0;
  for (const town of queue) {
    most = Math.max(most, hops[town.id]);
    for (const road of town.roads) {
      const next = otherEnd(road, town);
      if (hops[next.id] >= 0) continue;
      hops[next.id] = hops[town.id] + 1;
      queue.push(next);
    }
  }
  return most;
}

function main(years) {
  const map = buildMap();
  const totals = { cost: 0, steps: 0, spanning: 0, hops: 0 };
  for (let year = 0; year < years; year++) {
    for (let trip = 0; trip < 25; trip++) {
      const start = map.towns[random(map.towns.length)];
      let step = findRoute(map, start, map.towns[random(map.towns.length)]);
      if (step !== null) totals.cost += step.cost;
      for (; step !== null; step = step.previous) totals.steps++;
    }
    totals.spanning += spanningCost(map);
    totals.hops += mostHops(map, map.towns[random(map.towns.length)]);
    for (let repair = 0; repair < 500; repair++) map.roads[random(map.roads.length)].cost += 15;
  }
  console.log(`cost ${totals.cost} steps ${totals.steps} spanning ${totals.spanning} hops ${totals.hops}`);
}

main(Number(process.argv[2] ?? 12));
