// The twin of clinic.tiny.
"use strict";

let seed = 5;

function random(limit) {
  seed = (seed * 16807) % 2147483647;
  return seed % limit;
}

class Queue {
  first = null;
  last = null;
  size = 0;

  enqueue(value) {
    const link = { value, next: null };
    if (this.last === null) this.first = link;
    else this.last.next = link;
    this.last = link;
    this.size++;
  }

  dequeue() {
    const link = this.first;
    this.first = link.next;
    if (this.first === null) this.last = null;
    this.size--;
    return link.value;
  }
}

function schedule(world, delay, task) {
  const event = { time: world.now + delay, task };
  const { agenda } = world;
  let at = agenda.length;
  agenda.push(event);
  for (; at > 0 && agenda[at - 1].time <= event.time; at--) agenda[at] = agenda[at - 1];
  agenda[at] = event;
}

function newStation(name, staff) {
  return { name, free: staff, urgent: new Queue(), routine: new Queue(), served: 0, waited: 0, longest: 0 };
}

function acquire(world, { station, isUrgent }, task) {
  if (station.free > 0) {
    station.free--;
    schedule(world, 0, task);
    return;
  }
  (isUrgent ? station.urgent : station.routine).enqueue(task);
  station.longest = Math.max(station.longest, station.urgent.size + station.routine.size);
}

function release(world, station) {
  if (station.urgent.size > 0) schedule(world, 0, station.urgent.dequeue());
  else if (station.routine.size > 0) schedule(world, 0, station.routine.dequeue());
  else station.free++;
}

function run(world) {
  while (world.agenda.length > 0) {
    const { time, task } = world.agenda.pop();
    world.now = time;
    world.events++;
    const { value: request, done } = task.next();
    if (done) continue;
    if (request.kind === "sleep") schedule(world, request.duration, task);
    else acquire(world, request, task);
  }
}

const sleep = (duration) => ({ kind: "sleep", duration });

function* visit(world, station, isUrgent, duration) {
  const arrived = world.now;
  yield { kind: "acquire", station, isUrgent };
  station.waited += world.now - arrived;
  yield sleep(duration);
  station.served++;
  release(world, station);
}

function* patient(world, clinic) {
  const arrived = world.now;
  const isUrgent = random(8) === 0;
  if (!isUrgent) {
    if (clinic.desk.routine.size > 6) {
      clinic.turnedAway++;
      return;
    }
    yield* visit(world, clinic.desk, false, 4 + random(12));
  }
  yield* visit(world, clinic.nurses, isUrgent, 10 + random(25));
  yield* visit(world, clinic.doctors, isUrgent, 20 + random(40));
  while (random(4) === 0) {
    yield* visit(world, clinic.laboratory, isUrgent, 15 + random(30));
    yield sleep(30 + random(60));
    yield* visit(world, clinic.doctors, true, 5 + random(15));
  }
  if (random(3) > 0) yield* visit(world, clinic.pharmacy, false, 5 + random(20));
  clinic.stays[Math.min(Math.floor((world.now - arrived) / 100), clinic.stays.length - 1)]++;
}

function* arrivals(world, clinic, count) {
  for (let number = 0; number < count; number++) {
    schedule(world, 0, patient(world, clinic));
    const isRushHour = world.now % 5000 < 800;
    yield sleep(random(isRushHour ? 8 : 16));
  }
  clinic.isOpen = false;
}

function* breaks(world, clinic, station) {
  while (clinic.isOpen) {
    yield sleep(300 + random(200));
    yield { kind: "acquire", station, isUrgent: false };
    yield sleep(40);
    release(world, station);
  }
}

function main(patients) {
  const world = { now: 0, agenda: [], events: 0 };
  const clinic = {
    desk: newStation("desk", 2),
    nurses: newStation("nurses", 4),
    doctors: newStation("doctors", 8),
    laboratory: newStation("laboratory", 2),
    pharmacy: newStation("pharmacy", 2),
    stays: [0, 0, 0, 0, 0, 0, 0, 0],
    turnedAway: 0,
    isOpen: true,
  };
  const stations = [clinic.desk, clinic.nurses, clinic.doctors, clinic.laboratory, clinic.pharmacy];
  schedule(world, 0, arrivals(world, clinic, patients));
  for (const station of stations) schedule(world, 0, breaks(world, clinic, station));
  run(world);
  console.log(`time ${world.now} events ${world.events} turned away ${clinic.turnedAway}`);
  for (const { name, served, waited, longest } of stations) {
    console.log(`${name} served ${served} waited ${waited} longest queue ${longest}`);
  }
  console.log(`stays ${clinic.stays.join(" ")}`);
}

main(Number(process.argv[2] ?? 150000));
